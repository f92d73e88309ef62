export { folder } from "@eval-guard/base/Scratch"
