export { absolute, isWithin, real, which } from "@eval-guard/base/Paths"
