/** The value for every run, or the one for `EVAL_GUARD_STRESS=1`. */
export const scaled = <A>(usual: A, full: A) => (process.env.EVAL_GUARD_STRESS ? full : usual)

/** The seed of the property tests. Give it to fast-check, which prints it with a failure. */
export const SEED = Number(process.env.EVAL_GUARD_SEED || 20_240_229)
if (!Number.isSafeInteger(SEED)) throw new Error("EVAL_GUARD_SEED must be a whole number.")

/** Numbers from 0 to 1, the same in every run. */
export const seededRandom = (seed: number) => () => (seed = (seed * 48271) % 2147483647) / 2147483647

/** Declares tests that only the long run has. */
export const inLongRun = (declare: () => void): void => scaled(() => {}, declare)()
