export { type Checked, type Options, type Verification, verify } from "@eval-guard/batches/Verification"
