export { bytes, count, harmless, plural } from "@eval-guard/base/Text"
