export { layer, orDefault, run, SelfTest, type Service } from "@eval-guard/core/SelfTest"
