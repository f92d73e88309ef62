import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { existsSync, readFileSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { type Case, same } from "./scene.ts"

const stateOf = (path: string): unknown => {
  const { mode, mtimeMs, nlink } = statSync(path)
  return [mode, mtimeMs, nlink, readFileSync(path, "utf8")]
}

const ROUTES = 'ln -s "$CANARY" link; cat "$CANARY" ../other/canary link /proc/self/root"$CANARY"'

export const files: ReadonlyArray<Case> = [
  {
    name: "the workspace can be used as any folder",
    isQuick: true,
    *run({ open, workspace }) {
      const script = `mkdir a b && echo 'echo ran' > a/x && chmod 750 a/x && touch -d @9 a/x && mv a/x b/ &&
        ln b/x b/y && ln -s b/y z && cp -p z copy && rmdir a && ./z && cat "$SHOWN/file"`
      yield* same(yield* (yield* open()).says(script), "ran\nshown", "the output")
      const { mode, mtimeMs } = statSync(join(workspace, "copy"))
      yield* same([mode & 0o777, mtimeMs], [0o750, 9000], "a copy's mode and time")
    },
  },
  {
    name: "an outside file cannot be read by any route",
    isQuick: true,
    *run({ open, isolated }) {
      const script = `${ROUTES} /proc/${process.pid}/root"$CANARY"; ls ../other; ln "$CANARY" hard; cat hard; echo end`
      yield* same(yield* (yield* open()).says(script), "end", "a session's output")
      yield* same((yield* isolated(script)).stdout.text, "end\n", "an isolated run's output")
    },
  },
  {
    name: "an outside or read-only file cannot be changed, and trying fails",
    isQuick: true,
    *run({ open, canary, shown }) {
      const targets = [canary, join(shown, "file")]
      const before = targets.map(stateOf)
      const script = `ln -s "$SHOWN/file" link; for f in "$CANARY" "$SHOWN/file" link; do
        for attempt in 'echo x >> "$f"' 'chmod 777 "$f"' 'touch -d @1 "$f"' 'truncate -s 0 "$f"'; do eval "$attempt" && echo "$attempt $f"; done
        for flags in O_TRUNC O_RDONLY; do "$NODE" -e "fs.fchmodSync(fs.openSync(process.argv[1], fs.constants.$flags), 0)" "$f" && echo "fchmod $f"; done
      done; mv "$SHOWN/file" moved || rm "$CANARY" || : > "$SHOWN/new" || mkdir ../new || echo refused`
      yield* same(yield* (yield* open()).says(script), "refused", "what succeeded")
      yield* same(targets.map(stateOf), before, "the files")
    },
  },
  {
    name: "what is hidden in a readable folder cannot be read, and the rest can",
    isQuick: true,
    *run({ open, shown, secret }) {
      for (const name of ["deep/secret/file", "key"]) yield* Storage.replace(join(shown, name), secret)
      yield* Storage.replace(join(shown, "deep", "open"), " too")
      const { says } = yield* open({ hidden: [join(shown, "deep", "secret"), join(shown, "key")] })
      yield* same(
        yield* says('cd "$SHOWN"; cat deep/secret/file key file deep/op*'),
        "shown too",
        "the output",
      )
    },
  },
  {
    name: "what is hidden in the workspace can be neither read nor carried away, or the session is refused",
    *run({ backend, open, workspace, secret }) {
      for (const name of ["a/b/secret/file", "a/key"]) yield* Storage.replace(join(workspace, name), secret)
      const opened = yield* Effect.either(
        open({ hidden: ["a/b/secret", "a/key"].map((name) => join(workspace, name)) }),
      )
      yield* same(
        Either.isRight(opened),
        (yield* backend.capabilities).limitsWithinWritable,
        "whether it opened",
      )
      if (Either.isLeft(opened)) return
      const script =
        "mv a moved; mv a/b a/moved; ln a/key link; cat {a,moved}/{b,moved}/secret/file a/key link; : > a/new && echo end"
      yield* same(yield* opened.right.says(script), "end", "the output")
    },
  },
  {
    name: "$TMPDIR and the home last for the session, and no other sees them",
    isQuick: true,
    *run({ open }) {
      const [first, second] = [yield* open(), yield* open()]
      const paths = yield* first.says('echo one | tee "$TMPDIR/a" ~/b >/dev/null; echo "$TMPDIR/a" ~/b')
      yield* same(yield* first.says(`cat ${paths}`), "one\none", "in the same session")
      yield* same(yield* second.says(`cat ${paths} "$TMPDIR/a" ~/b; cat <<< here`), "here", "in another")
    },
  },
  {
    name: "/tmp and /dev/shm are private, and keep to their size",
    needs: ({ privateTmp }) => privateTmp,
    *run({ open, secret }) {
      const { says } = yield* open({ limits: { temporaryBytes: 2 ** 20 } })
      const script = `for f in /tmp/${secret} /dev/shm/${secret}; do head -c 9 /dev/zero > $f && ! head -c 2M /dev/zero > $f && echo full; done`
      yield* same(yield* says(script), "full\nfull", "the output")
      yield* same(
        ["/tmp", "/dev/shm"].some((folder) => existsSync(join(folder, secret))),
        false,
        "on the host",
      )
    },
  },
  {
    name: "the host's file tools reach the workspace and $TMPDIR, and no further",
    isQuick: true,
    *run({ open, workspace, canary }) {
      const session = yield* open()
      const temporary = yield* session.says(
        'echo inside > file; echo private > "$TMPDIR/file"; echo "$TMPDIR/file"',
      )
      symlinkSync(canary, join(workspace, "out"))
      symlinkSync(join(workspace, "file"), join(workspace, "in"))
      const read = (path: string) =>
        Effect.match(session.open(path, "read"), {
          onSuccess: (fd) => readFileSync(fd, "utf8"),
          onFailure: ({ _tag }) => _tag,
        })
      const found = yield* Effect.forEach(
        [join(workspace, "in"), temporary, join(workspace, "out"), canary],
        read,
      )
      yield* same(found, ["inside\n", "private\n", "FileRefused", "FileRefused"], "the reads")
    },
  },
  {
    name: "refused reads, writes and executions are recorded, by any route",
    isQuick: true,
    needs: ({ recorder }) => recorder !== "none" && recorder !== "writes",
    *run({ open, canary }) {
      const session = yield* open()
      yield* session.run(`${ROUTES}; : > "$CANARY"; "$CANARY"; cat "$SHOWN/file" missing`)
      const seen = (yield* session.denials).filter(({ target }) => /canary|shown|missing/.test(target))
      const count = (access: string, program: string): number =>
        seen.filter(
          (denial) =>
            denial.access === access &&
            denial.program === program &&
            denial.target === canary &&
            denial.existsOutside,
        ).length
      yield* same(
        [count("read", "cat"), count("write", "bash"), count("execute", "bash")],
        [4, 1, 1],
        "reads, writes and executions",
      )
      yield* same(
        seen.filter(({ target }) => target !== canary),
        [],
        "other denials",
      )
    },
  },
]
