export { attempt, StorageError } from "@eval-guard/base/Storage"
