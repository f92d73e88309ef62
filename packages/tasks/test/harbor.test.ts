import { Installer } from "@eval-guard/tasks/Installer"
import * as Task from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { makeWorld } from "../../../test/support/files.ts"
import { harborTask } from "../../../test/support/images.ts"
import { inWorld } from "../../../test/support/layers.ts"

const load = (changes) => Effect.runPromise(Effect.merge(Task.load(harborTask(makeWorld(), changes))))

test("Harbor's keys are read, old ones too, from a file as Windows saves it", async () => {
  const toml =
    '\ufeffversion = "1.0"\r\nunknown = 1\r\n[agent]\r\ntimeout_sec = 90.0\r\n[environment]\r\nmemory = "2G"\r\nallow_internet = false\r\n'
  expect(
    await load({ "task.toml": toml, "instruction.md": "# BENCHMARK canary\r\n\r\nDo it.\r\n" }),
  ).toMatchObject({
    kind: "harbor",
    prompt: "Do it.",
    timeLimitMinutes: 1.5,
    harbor: { askedHosts: undefined, environment: { memoryMegabytes: 2048 } },
  })
})

test.for([
  [{ "environment/docker-compose.yaml": "" }, "it needs docker-compose.yaml"],
  [{ "task.toml": '[environment]\ngpus = 1\nos = "windows"' }, 'it needs gpus, os = "windows"'],
  [{ "task.toml": '[[environment.mcp_servers]]\nname = "tools"' }, "it needs mcp_servers"],
  [{ "task.toml": '[verifier]\ntimeout_sec = "long"' }, "verifier.timeout_sec"],
  [{ "task.toml": '[[steps]]\nname = "../up"' }, "steps.0.name"],
  [{ "tests/test.sh": undefined }, "it has no tests/test.sh"],
  [{ "task.toml": 'image = "./../up"' }, "image: expected the name of an image"],
])("%j is refused by name", async ([changes, words]) =>
  expect((await load(changes)).message).toContain(words),
)

test.for([
  { "workspace/file": "" },
  { "task.toml": 'kind = "script"' },
  { "tests/test.sh": 'echo 1 > "$EVAL_REWARD_FILE"' },
])("with %j a task is in our own form, and ignores Harbor's image", async (changes) =>
  expect(await load({ "task.toml": "", ...changes })).toMatchObject({ kind: "script", image: undefined }),
)

test(
  "a Harbor task cannot be installed, and the message says how to run it",
  inWorld(function* (world) {
    const { message } = yield* Effect.flip(
      (yield* Installer).install({ task: harborTask(world), workspace: world.workspace }),
    )
    expect(message).toContain("use `eval-guard run`")
  }),
)
