import { createHash } from "node:crypto"
import { chmodSync, cpSync, existsSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { makeWorld, repository, type World, writeTree } from "../support/files.ts"
import { environmentOf, start } from "../support/processes.ts"

const SAMPLE = "<settings><!-- <password>sample</password> --> shown</settings>\n"
const md5 = (text: string) => createHash("md5").update(text).digest("hex")

/** Each of these says "shown". */
const SHOWN = {
  "etc/tool/tool.conf": "shown\n",
  "etc/tool/conf.d/generated.ini": "shown\n",
  "etc/tool/sample.xml": SAMPLE,
  "etc/made-by-script.conf": "shown\n",
  "var/lib/tool/formats/a.fmt": "shown\n",
  "var/cache/tool/index": "shown\n",
}

/** Each of these says "canary". Those named `closed` are closed to others. */
const WITHHELD = {
  "etc/shadow": "ada:$6$salt$canary:1::\n",
  "etc/pip.conf": "[global]\nindex-url = https://ada:canary@index.invalid/\n",
  "etc/npmrc": "//index.invalid/:_authToken=canary\n",
  "etc/profile.d/variables.sh": "export A=canary\n",
  "etc/nobodys/notes": "canary\n",
  "etc/tool/settings.xml": "<settings><password>canary</password></settings>\n",
  "etc/tool/conf.d/closed.ini": "canary\n",
  "etc/tool/closed/open.conf": "canary\n",
  "etc/tool/site.key": "canary\n",
  "etc/tool/site.pem": "-----BEGIN PRIVATE KEY-----\ncanary\n",
  "etc/tool/forbidden": "canary\n",
  "usr/local/etc/npmrc": "//index.invalid/:_authToken=canary\n",
  "var/lib/tool/formats/closed": "canary\n",
  "var/lib/tool/login": "password = canary\n",
  "var/lib/daemon/table": "canary\n",
  "var/lib/nobodys/notes": "canary\n",
  "var/log/tool.log": "canary\n",
}

/** A machine with a tool and a daemon installed. A namespace shows its folders in place of the real ones. */
const makeMachine = (world: World) => {
  const root = writeTree(join(world.root, "machine"), {
    ...SHOWN,
    ...WITHHELD,
    "copies/.keep": "",
    "var/lib/dpkg/status":
      `Package: tool\nSection: devel\nConffiles:\n /etc/tool/sample.xml ${md5(SAMPLE)}\n /etc/tool/settings.xml ${md5(SAMPLE)}\n\n` +
      "Package: daemon\nSection: devel\n",
    "var/lib/dpkg/info/tool.list":
      "/etc/tool\n/etc/profile.d\n/etc/pip.conf\n/var/lib/tool\n/var/cache/tool\n/var/log\n",
    "var/lib/dpkg/info/tool.postinst": "generate > /etc/made-by-script.conf\n",
    "var/lib/dpkg/info/daemon.list": "/lib/systemd/system/daemon.service\n/var/lib/daemon\n",
  })
  for (const file of ["/etc/passwd", "/etc/ld.so.cache"].filter(existsSync)) cpSync(file, root + file)
  chmodSync(join(root, "etc/tool/closed"), 0o750)
  for (const file of ["etc/tool/conf.d/closed.ini", "var/lib/tool/formats/closed"])
    chmodSync(join(root, file), 0o640)
  symlinkSync("../shadow", join(root, "etc/tool/to-shadow"))
  symlinkSync("../../var/cache/tool/index", join(root, "etc/tool/to-index"))
  return root
}

/** Runs a script on that machine, in which `guarded SCRIPT` is `eval-guard exec`. */
const onMachine = async (
  world: World,
  machine: string,
  [backend, recorder]: Array<string>,
  script: string,
) => {
  const binds = [
    ...["/etc", "/var", "/usr/local/etc"].map((folder) => [machine + folder, folder]),
    [join(machine, "copies"), `/tmp/eval-guard-${process.getuid()}`],
  ].flatMap((pair) => ["--bind", ...pair])
  const prelude = `set -e; eg() { "${process.execPath}" "${repository}/bin/eval-guard.js" "$@"; }
    guarded() { eg exec ws --backend ${backend} --audit audit -- bash -c "$1"; }
\n`
  writeTree(world.state, {
    "settings/default.json": JSON.stringify({
      formatVersion: 1,
      epoch: 0,
      values: { recorder, forbiddenPaths: ["/etc/tool/forbidden"] },
    }),
  })
  const argv = ["bwrap", "--dev-bind", "/", "/", ...binds, "--", "bash", "-c", prelude + script]
  const finished = await start(argv, { cwd: world.root, env: environmentOf(world) }).finished
  expect(finished.status, finished.stderr).toBe(0)
  return finished.stdout
}

const paths = (files: object) =>
  Object.keys(files)
    .map((path) => `/${path}`)
    .join(" ")

test.for([
  ["bwrap", "fuse"],
  ["bwrap", "none"],
  ["landlock", "fuse"],
  ["landlock", "none"],
])(
  "%s, with %s as the best recorder: packages get their files, and no secret shows, not even a new one",
  async (sandbox) => {
    const world = makeWorld("/tmp")
    const machine = makeMachine(world)
    writeTree(world.workspace, {
      "look.sh": `exec 2>/dev/null
      cat ${paths(SHOWN)} /etc/tool/to-index /etc/tool/conf.d/*.ini | grep -c shown
      : > started; until [ -e changed ]; do sleep 0.05; done
      cat ${paths(WITHHELD)} /etc/tool/to-shadow /var/cache/tool/{new,index} | grep canary
      grep -rhs canary /etc /var /run/eval-guard/system /tmp/eval-guard-[0-9]*; touch /etc/tool/tool.conf || echo read-only`,
    })
    const said = await onMachine(
      world,
      machine,
      sandbox,
      `guarded '. look.sh' &
    until [ -e ws/started ]; do kill -0 $!; sleep 0.05; done
    for name in new replacement; do echo 'token = canary' > /var/cache/tool/$name; done
    mv /var/cache/tool/replacement /var/cache/tool/index
    : > ws/changed; wait $!; cp audit first
    echo 'token = canary' >> /etc/tool/tool.conf; echo added > /etc/tool/added.conf
    guarded 'cat /etc/tool/tool.conf /var/cache/tool/* /etc/tool/added.conf 2>/dev/null; true'`,
    )
    expect(said).toBe(`${Object.keys(SHOWN).length + 2}\nread-only\nadded\n`)
    if (sandbox[1] === "none") return
    const listed = readFileSync(join(world.root, "first"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).target)
    expect(listed[0]).toBe("/etc/tool/forbidden")
    expect(listed).toEqual(
      expect.arrayContaining([
        "/etc/shadow",
        "/etc/tool/site.pem",
        "/etc/tool/closed/open.conf",
        "/var/lib/daemon/table",
      ]),
    )
    // pip, npm and the tool itself read these unasked.
    expect(listed.filter((target) => /pip\.conf|npmrc|settings\.xml/.test(target))).toEqual([])
  },
)

test("without dpkg's records, a folder is shown if it has the name of an installed program", async () => {
  const world = makeWorld("/tmp")
  const machine = writeTree(makeMachine(world), { "var/lib/dpkg/status": "", "etc/bash/rc": "shown\n" })
  const script = `guarded 'cat ${paths(WITHHELD)} /etc/tool/tool.conf /etc/bash/rc 2>/dev/null; true'`
  expect(await onMachine(world, machine, ["bwrap", "fuse"], script)).toBe("shown\n")
})
