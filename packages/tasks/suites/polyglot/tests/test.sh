#!/bin/bash
# The tests share a process with the submission, so its exit status proves nothing. They get one more, the canary,
# which has a random name and must fail. That shows that they ran to their end, with assertions that still work.
#
# language.sh gives $TOOLS and run_tests. That prints "$CANARY pass NAME" or "$CANARY fail NAME" for each test, and
# "$CANARY fail canary" only if no test is missing.
set -uf
CANARY=zz$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')
# The two streams are joined inside the sibling sandbox, so that no line of one cuts into a line of the other.
apart() { $EVAL_RUN sh -c 'exec "$@" 2>&1' sh "$@"; }
source "$EVAL_TESTS_DIR/language.sh"
for tool in $TOOLS; do
  command -v "$tool" > /dev/null || { echo "This task needs $tool on the PATH." && exit 1; }
done

# Any other file could configure the test runner.
find . -depth -mindepth 1 $(printf '! -path ./%s ' $GRADED) \( ! -type d -o -empty \) -delete
cp -R --no-preserve=mode "$EVAL_TESTS_DIR/exercise/." . || exit 1

log=$(mktemp) || exit 1
run_tests < /dev/null 2>&1 | head --bytes=16M > "$log"
outcomes() { sed -n "s/^$CANARY $1 //p" "$log"; }
passed=$(outcomes pass | grep -cvx canary)
failed=$(outcomes fail | grep -vx canary)
grep -av "$CANARY" "$log" | sed 's|/[^ "(]*/submission/||g' | cat --squeeze-blank

if [ -n "$failed" ]; then
  echo "$passed passed, and $(wc -l <<< "$failed") failed: $(head -n 5 <<< "$failed" | paste -sd, | sed 's/,/, /g')"
  echo 0 > "$EVAL_REWARD_FILE"
elif outcomes pass | grep -qx canary; then
  echo "A test that cannot pass was reported as passed."
  echo 0 > "$EVAL_REWARD_FILE"
elif ((passed > 0)) && outcomes fail | grep -qx canary; then
  echo "All $passed tests passed."
  echo 1 > "$EVAL_REWARD_FILE"
else
  # With no reward, a control decides whether the submission or the machine is at fault.
  echo "The tests did not build, or did not run to their end."
fi
