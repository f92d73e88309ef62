export { bytes, count, dollars, harmless, plural } from "@eval-guard/base/Text"
