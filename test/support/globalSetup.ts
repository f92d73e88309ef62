import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** One folder for what is slow to make and the same for all tests. */
export default () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "eval-guard-shared-")))
  process.env.SHARED_BY_TESTS = folder
  // Loading these takes most of Node's start, and only npm needs them.
  process.env.CERTIFICATES_FOR_NPM = process.env.NODE_EXTRA_CA_CERTS ?? ""
  delete process.env.NODE_EXTRA_CA_CERTS
  return () => rmSync(folder, { recursive: true, force: true })
}
