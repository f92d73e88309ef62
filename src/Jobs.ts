export { type Filter, Handler, Jobs, layer, orDefault, type Service, UnknownJob } from "@eval-guard/runs/Jobs"
