export { decode, expecting, locate, type Problem } from "@eval-guard/base/Decoding"
