export { type Filter, Handler, Jobs, layer, type Service, UnknownJob } from "@eval-guard/runs/Jobs"
