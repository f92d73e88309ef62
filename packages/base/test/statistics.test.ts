import { passAt, student, wilson } from "@eval-guard/base/Statistics"
import { expect, test } from "vitest"

// From Newcombe, "Two-sided confidence intervals for the single proportion" (1998), table II, method 3.
test.for([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
])("Wilson's interval for %i of %i is the published one", ([hits, trials, low, high]) => {
  expect(wilson(hits / trials, trials)).toEqual([expect.closeTo(low, 4), expect.closeTo(high, 4)])
})

// The gains in hours of sleep from Student, "The probable error of a mean" (1908), as R's `t.test` reports them.
test("Student's interval for his own data is the published one", () => {
  const [low, high] = student([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4])
  expect([low, high]).toEqual([expect.closeTo(0.7001142, 6), expect.closeTo(2.4598858, 6)])
})

// From the table of critical values in the NIST/SEMATECH e-Handbook of Statistical Methods, 1.3.6.7.2.
test.for([
  [1, 12.706],
  [2, 4.303],
  [3, 3.182],
  [10, 2.228],
  [30, 2.042],
  [100, 1.984],
])("with %i degrees of freedom the interval reaches %f standard errors", ([degrees, critical]) => {
  // One value of n among n - 1 zeros has a mean of 1 and a standard error of 1.
  expect(student([degrees + 1, ...Array(degrees).fill(0)])[1] - 1).toBeCloseTo(critical, 3)
})

test("pass@k gives the example of Hugging Face's code_eval, and what counting all draws gives", () => {
  expect([passAt(1, 2, 1), passAt(2, 2, 1)]).toEqual([0.5, 1])
  const draws = Array.from({ length: 2 ** 8 }, (_, bits) => bits.toString(2).padStart(8, "0"))
  for (let k = 1; k <= 8; k++) {
    const ofSize = draws.filter((draw) => draw.replaceAll("0", "").length === k)
    for (let passes = 0; passes <= 8; passes++) {
      const lucky = ofSize.filter((draw) => draw.slice(0, passes).includes("1"))
      expect(passAt(k, 8, passes)).toBeCloseTo(lucky.length / ofSize.length, 12)
    }
  }
})
