#!/bin/bash
# Runs in a copy of the workspace. Files beside this one are in $EVAL_TESTS_DIR.
reward=1

check() {
  # Under $EVAL_RUN the submission sees neither this folder nor the reward.
  said=$(printf '%b' "$1" | $EVAL_RUN sh sum.sh | head --bytes=1000)
  [ "$said" = "$2" ] || { echo "For '$1' expected $2, got '$said'" && reward=0; }
}

check '' 0
check '20\n22\n' 42
check '-5\n3\n100\n' 98

echo "$reward" > "$EVAL_REWARD_FILE"
