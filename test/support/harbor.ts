import { execFile } from "node:child_process"
import { join } from "node:path"
import { promisify } from "node:util"
import { repository } from "./files.ts"

/** Rejects unless Harbor's own validator accepts the file. */
export const validateTrajectory = (file: string) =>
  promisify(execFile)(
    join(repository, ".tools", "bin", "python"),
    ["-m", "harbor.utils.trajectory_validator", file],
    {
      env: { PYTHONPATH: join(repository, ".tools", "harbor") },
    },
  )
