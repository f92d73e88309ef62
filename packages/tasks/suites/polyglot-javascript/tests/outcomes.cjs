// Turns Jest's JSON into the lines that test.sh expects.
const { readFileSync } = require("node:fs")
const { stripVTControlCharacters } = require("node:util")

const canary = process.argv[2]
const OUTCOMES = { passed: "pass", failed: "fail" }

/** @param {string} message */
const show = (message) => console.log(stripVTControlCharacters(message).replaceAll(/^\s+at .*\n?/gm, ""))

const report = readFileSync(0, "utf8").match(/\{"numFailedTestSuites".*/)?.[0] ?? '{"testResults":[]}'
for (const { assertionResults, message } of JSON.parse(report).testResults) {
  if (assertionResults.length === 0) show(message)
  for (const { title, status, failureMessages } of assertionResults) {
    if (title !== canary) for (const failure of failureMessages) show(`${title}: ${failure}`)
    if (status in OUTCOMES) console.log(canary, OUTCOMES[status], title === canary ? "canary" : title)
  }
}
