export { type Command, type Container, type Ended, type Options, start } from "@eval-guard/images/Containers"
