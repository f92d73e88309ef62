export { layer, make, NAME, type Options } from "@eval-guard/sandbox-bwrap/Bubblewrap"
