export { DshFailed, harness, type Installed, install, remove } from "@eval-guard/dsh-binding/DshPlugin"
