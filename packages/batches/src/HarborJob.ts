/** Writes a batch in the layout of a job of Harbor 0.26, for its viewer. Only `Export` writes what can be verified. */
import * as Paths from "@eval-guard/base/Paths"
import { mean, sum } from "@eval-guard/base/Statistics"
import * as Storage from "@eval-guard/base/Storage"
import type { Run } from "@eval-guard/runs/Run"
import { Runs } from "@eval-guard/runs/Runs"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { randomUUID } from "node:crypto"
import { existsSync } from "node:fs"
import * as fs from "node:fs/promises"
import { basename, dirname, join } from "node:path"
import type { Attempt } from "./Attempt.ts"
import * as Batch from "./Batch.ts"
import { CannotExport, refuseUnsettled } from "./internal/archive/exportable.ts"
import type { Plan } from "./Plan.ts"

const LOGS = {
  "trajectory.json": "agent/trajectory.json",
  "harness.log": "agent/harness.txt",
  "verifier.log": "verifier/test-stdout.txt",
}

/** Harbor shows the value called `reward`, so a kind that has none gets its verdict as one. */
const rewardsOf = ({ marks }: Run): Readonly<Record<string, number>> | null =>
  marks && {
    ...(marks.passed !== null && { reward: Number(marks.passed) }),
    ...Object.fromEntries(marks.metrics.map(({ name, value }) => [name, value])),
  }

const trialOf = ({ task, agent }: Attempt, run: Run, error: string | undefined, source: string) => {
  const { id, startedAt, workEndedAt = null, usage, model, result } = run
  const [name, rewards] = [`${task.id.slice(0, 100)}__${id}`, rewardsOf(run)]
  const finishedAt = result?.provenance.evaluatedAt ?? workEndedAt ?? startedAt
  return {
    id: randomUUID(),
    task_name: task.id,
    trial_name: name,
    trial_uri: `eval-guard:${id}`,
    task_id: { path: task.folder },
    source,
    task_checksum: result?.provenance.taskHash ?? "",
    config: {
      task: { path: task.folder, source },
      trial_name: name,
      agent: { name: agent.name, model_name: model },
    },
    agent_info: {
      name: agent.name,
      version: run.work?.agent?.version ?? "unknown",
      model_info: model && { name: model },
    },
    agent_result: usage && {
      n_input_tokens: usage.inputTokens,
      n_cache_tokens: usage.cachedTokens ?? null,
      n_output_tokens: usage.outputTokens,
      cost_usd: usage.costUsd ?? null,
    },
    verifier_result: rewards && { rewards },
    exception_info: rewards
      ? null
      : {
          exception_type: "EvalGuardError",
          exception_message: error ?? "",
          exception_traceback: "",
          occurred_at: finishedAt,
        },
    started_at: startedAt,
    finished_at: finishedAt,
    agent_execution: { started_at: startedAt, finished_at: workEndedAt },
    verifier: { started_at: workEndedAt, finished_at: finishedAt },
  }
}
type Trial = ReturnType<typeof trialOf>

const namesOf = (trials: ReadonlyArray<Trial>): ReadonlyArray<string> =>
  trials.map((trial) => trial.trial_name)

const statisticsOf = (trials: ReadonlyArray<Trial>) => {
  const [failed, scored] = Arr.partition(trials, (trial) => trial.verifier_result !== null)
  const rewardOf = (trial: Trial): number => trial.verifier_result?.rewards["reward"] ?? 0
  return {
    n_trials: scored.length,
    n_errors: failed.length,
    metrics: scored.length === 0 ? [] : [{ mean: mean(scored.map(rewardOf)) }],
    reward_stats: {
      reward: Record.map(
        Arr.groupBy(scored, (trial) => `${rewardOf(trial)}`),
        namesOf,
      ),
    },
    exception_stats: failed.length === 0 ? {} : { EvalGuardError: namesOf(failed) },
  }
}

const jobOf = (trials: ReadonlyArray<Trial>, total: number) => {
  const times = trials.flatMap((trial) => [trial.started_at, trial.finished_at]).toSorted()
  const totalOf = (key: keyof NonNullable<Trial["agent_result"]>): number | null => {
    const values = trials.flatMap((trial) => trial.agent_result?.[key] ?? [])
    return values.length === 0 ? null : sum(values)
  }
  const keyOf = ({ agent_info: agent, source }: Trial): string =>
    [agent.name, agent.model_info && agent.model_info.name, source].filter(Boolean).join("__")
  return {
    id: randomUUID(),
    started_at: times[0],
    finished_at: trials.length === total ? times.at(-1) : null,
    n_total_trials: total,
    stats: {
      n_completed_trials: trials.length,
      n_errored_trials: trials.filter((trial) => trial.exception_info).length,
      evals: Record.map(Arr.groupBy(trials, keyOf), statisticsOf),
      n_input_tokens: totalOf("n_input_tokens"),
      n_cache_tokens: totalOf("n_cache_tokens"),
      n_output_tokens: totalOf("n_output_tokens"),
      cost_usd: totalOf("cost_usd"),
    },
  }
}

const writeJson = (path: string, value: unknown) => Storage.replace(path, JSON.stringify(value, null, 2))

/** Makes a new job in the folder `jobs`, named after the plan. Attempts that have not ended are left out. */
export const write = (
  plan: Plan,
  jobs: string,
): Effect.Effect<
  { readonly path: string; readonly trials: number },
  CannotExport | Storage.StorageError,
  Runs
> =>
  Effect.gen(function* () {
    const [name, states, runs] = [
      basename(plan.file).replace(/\.toml$/i, ""),
      yield* Batch.states(plan),
      yield* Runs,
    ]
    const path = join(Paths.absolute(jobs), name)
    const ended = states.flatMap(({ attempt, ledger, run }) =>
      run && (run.marks || ledger.triesLeft === 0)
        ? { id: run.id, trial: trialOf(attempt, run, ledger.errors.at(-1), name) }
        : [],
    )
    yield* refuseUnsettled(
      states.flatMap(({ run }) => (run?.marks ? run : [])),
      plan.tasks,
    )
    if (ended.length === 0)
      return yield* new CannotExport({ reason: `${plan.file} has no finished runs yet.` })
    if (existsSync(path))
      return yield* new CannotExport({ reason: `${path} exists. Remove it, or choose another folder.` })

    for (const { id, trial } of ended) {
      const folder = join(path, trial.trial_name)
      yield* writeJson(join(folder, "result.json"), trial)
      yield* writeJson(join(folder, "config.json"), trial.config)
      for (const [from, to] of Object.entries(LOGS).filter(([log]) =>
        existsSync(join(runs.folder(id), log)),
      )) {
        yield* Storage.makeFolder(dirname(join(folder, to)))
        yield* Storage.attempt("write", folder, () =>
          fs.copyFile(join(runs.folder(id), from), join(folder, to)),
        )
      }
    }
    yield* writeJson(
      join(path, "result.json"),
      jobOf(
        ended.map(({ trial }) => trial),
        states.length,
      ),
    )
    yield* writeJson(join(path, "config.json"), {
      job_name: name,
      n_attempts: plan.attempts,
      agents: plan.agents.map((agent) => ({ name: agent.name, model_name: agent.model })),
      tasks: plan.tasks.map(({ folder }) => ({ path: folder, source: name })),
    })
    return { path, trials: ended.length }
  })
