import { readFileSync } from "node:fs"
import { fixture } from "./files.ts"

/** Reads a list of what has been released, whose lines are `some words: more words`. The lists only ever grow. */
export const released = (name: "values" | "types" | "flags" | "json-keys") =>
  readFileSync(fixture(`released/${name}.txt`), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(": ").map((half) => half.split(" ")))
