export { current, Setup } from "@eval-guard/core/Setup"
