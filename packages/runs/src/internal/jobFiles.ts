/** The folder `jobs/<id>/`. Only the holder of its lock writes the record, the log and the result. */
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { Job, Outcome } from "../Job.ts"

const LOG_CHUNK_BYTES = 256 * 1024

const jobDocument = Storage.document(Job)
const outcomeDocument = Storage.document(Schema.Struct({ result: Outcome }))

export const jobFiles = (folder: string) => {
  const [record, result, log] = [
    join(folder, "job.json"),
    join(folder, "result.json"),
    join(folder, "log.txt"),
  ]
  return {
    folder,
    /** The process that runs the job holds this lock. */
    runLock: join(folder, "run.lock"),
    /** The process that created the job holds this lock until a worker has taken the job up. */
    startLock: join(folder, "start.lock"),
    /** Creating this file asks the job to stop. No process id is signalled, since ids are reused. */
    cancelRequest: join(folder, "cancel"),

    read: jobDocument.read(record),
    write: (job: Job) => jobDocument.write(record, job),
    readOutcome: Effect.map(
      outcomeDocument.read(result),
      Option.map((stored) => stored.result),
    ),
    writeOutcome: (outcome: Outcome) => outcomeDocument.write(result, { result: outcome }),
    appendLog: (text: string) => Storage.attempt("write", log, () => fs.appendFile(log, text)),

    /** Reads whole lines from a byte offset on, so that no character is cut. */
    readLog: (offset: number): Effect.Effect<Buffer, Storage.StorageError> =>
      Storage.attempt("read", log, async () => {
        const file = await fs.open(log)
        try {
          const { buffer, bytesRead } = await file.read(
            Buffer.alloc(LOG_CHUNK_BYTES),
            0,
            LOG_CHUNK_BYTES,
            offset,
          )
          return buffer.subarray(0, buffer.subarray(0, bytesRead).lastIndexOf("\n") + 1)
        } finally {
          await file.close()
        }
      }).pipe(Storage.optional, Effect.map(Option.getOrElse(() => Buffer.alloc(0)))),
  }
}
export type JobFiles = ReturnType<typeof jobFiles>
