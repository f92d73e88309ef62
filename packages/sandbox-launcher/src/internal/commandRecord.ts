/** The host's end of a wrapped command's record. See `native/launcher/record.c`. */
import type { CommandRecord, WrapOptions } from "@eval-guard/core/Sandbox"
import * as Option from "effect/Option"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { decodeStatus } from "./command.ts"

const markerOf = (file: string): string => `${file}.running`

const mark = Option.liftThrowable((file: string) => writeFileSync(markerOf(file), "", { mode: 0o600 }))
const contentOf = Option.liftThrowable((file: string) => readFileSync(file))

/** Gives the client's options, and sets the marker that only a client that lives to its end removes. */
export const requestRecord = (record: WrapOptions["record"]): ReadonlyArray<string> =>
  record === undefined || Option.isNone(mark(record.file))
    ? []
    : ["--record", record.file, `${record.keptBytes}`]

export const readRecord = (file: string): CommandRecord | "cutOff" | undefined => {
  if (existsSync(markerOf(file))) return "cutOff"
  const content = Option.getOrElse(contentOf(file), () => Buffer.alloc(0))
  const last = /\n(\d+) (\d+) (\d+)\n$/.exec(content.subarray(-64).toString("latin1"))
  if (last === null) return undefined
  const [status = 0, endedAt = 0, stdoutBytes = 0] = last.slice(1).map(Number)
  return {
    ...decodeStatus(status),
    endedAt,
    stdout: content.toString("utf8", 0, stdoutBytes),
    stderr: content.toString("utf8", stdoutBytes, content.length - last[0].length),
  }
}
