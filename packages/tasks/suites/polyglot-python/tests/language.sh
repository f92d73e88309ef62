TOOLS=python3

run_tests() {
  python3 --version
  apart python3 -I -B -c "$(cat "$EVAL_TESTS_DIR/run_tests.py")" "$CANARY"
}
