import { catalog } from "@eval-guard/base/Phrase"

export const say = catalog("speed", {
  ratio: "Ratio",
  against: "Speed against {baseline}",
  withSpread: "{ratio} (spread {spread})",
  whileBusy: "{ratio}, on a busy machine",
  busy: "The machine was too busy to trust these speeds: other work kept {cpus} CPUs busy. Grade again when it is quiet.",
  unsteady:
    "The machine was too unsteady to trust these speeds: the baseline's own times spread by {spread}. Grade again when it is quiet.",
})
