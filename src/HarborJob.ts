export { write } from "@eval-guard/batches/HarborJob"
