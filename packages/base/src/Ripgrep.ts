/** Finds the ripgrep that comes with this package. Agents download their own where they find none on the PATH. */
import * as Option from "effect/Option"
import { createRequire } from "node:module"
import { join } from "node:path"
import { ownPackage } from "./Locations.ts"

export const PACKAGE = `@vscode/ripgrep-linux-${process.arch}`

/** Gives the program's path, or nothing if eval-guard was installed without its optional packages. */
export const locate: () => Option.Option<string> = Option.liftThrowable(() => {
  const wrapper = createRequire(join(ownPackage.root, "package.json")).resolve("@vscode/ripgrep")
  return createRequire(wrapper).resolve(`${PACKAGE}/bin/rg`)
})
