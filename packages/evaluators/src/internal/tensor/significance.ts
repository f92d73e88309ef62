/** Whether a count is too far from its expectation to be chance. */

const LEVEL = 1e-9

/** The exact binomial test, with half the level for each tail. `p` lies strictly between 0 and 1. */
export const binomial = (trials: number): ((successes: number, p: number) => boolean) => {
  const logFactorials = [0]
  for (let n = 1, log = 0; n <= trials; n++) logFactorials.push((log += Math.log(n)))
  const logFactorial = (n: number): number => logFactorials[n] ?? NaN

  const upperTailRejects = (successes: number, p: number): boolean => {
    const failures = trials - successes
    const ways = logFactorial(trials) - logFactorial(successes) - logFactorial(failures)
    let term = Math.exp(ways + successes * Math.log(p) + failures * Math.log1p(-p))
    let tail = term
    for (let k = successes; k < trials && tail < LEVEL / 2 && term > tail * Number.EPSILON; k++) {
      term *= ((trials - k) / (k + 1)) * (p / (1 - p))
      tail += term
    }
    return tail < LEVEL / 2
  }

  return (successes, p) =>
    successes >= trials * p ? upperTailRejects(successes, p) : upperTailRejects(trials - successes, 1 - p)
}

/** Tests pooled trials of unequal probabilities by Bernstein's inequality, which holds for any count. */
export const pooled = (excess: number, variance: number): boolean =>
  2 * Math.exp(-(excess ** 2) / (2 * (variance + Math.abs(excess) / 3))) < LEVEL
