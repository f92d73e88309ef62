export { locate, PACKAGE } from "@eval-guard/base/Ripgrep"
