export { check, type Finding, type Options } from "@eval-guard/runtime/Doctor"
