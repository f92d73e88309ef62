import { ownPackage } from "@eval-guard/base/Locations"
import { join } from "node:path"

/** The Python that kinds run. Our package is hidden in sandboxes, so what runs there is copied first. */
export const SCRIPTS = join(ownPackage.root, "packages", "evaluators", "python")
