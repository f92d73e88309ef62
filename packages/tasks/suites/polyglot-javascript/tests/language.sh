TOOLS="node jest"

run_tests() {
  echo "Node $(node --version)"
  local config
  config=$(node "$EVAL_TESTS_DIR/configure.cjs" "$(realpath "$(command -v jest)")") || return
  # Exercism ships all tests but the first switched off.
  find . -name '*.spec.js' -exec sed -i -E -e 's/\bx(test|it|describe)\(/\1(/' \
    -e "\$a test('$CANARY', () => expect(1).toEqual(2));" {} +
  $EVAL_RUN jest --config "$config" --json --runInBand --silent --no-cache --forceExit 2> /dev/null |
    node "$EVAL_TESTS_DIR/outcomes.cjs" "$CANARY"
}
