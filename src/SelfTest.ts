export { layer, run, SelfTest, type Service } from "@eval-guard/core/SelfTest"
