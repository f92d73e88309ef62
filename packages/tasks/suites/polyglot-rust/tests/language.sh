TOOLS=cargo

run_tests() {
  cargo --version
  local file programs=0
  for file in $(find tests -maxdepth 1 -name '*.rs'); do
    printf '\n#[test]\nfn %s() { assert!(1 == 2, "%s") }\n' "$CANARY" "$CANARY" >> "$file"
    programs=$((programs + 1))
  done

  # Exercism ships all tests but the first as ignored. Each program has a canary, so none may stop the others.
  apart cargo test --offline --quiet --no-fail-fast --test '*' -- \
    --include-ignored --test-threads=1 --format=pretty |
    awk -v canary="$CANARY" -v programs="$programs" '
      /^test .* \.\.\. (ok|FAILED)$/ {
        outcome = $NF == "ok" ? "pass" : "fail"
        if ($2 != canary) print canary, outcome, $2
        else if (outcome == "pass") print canary, outcome, "canary"
        else canaries++
        next
      }
      /^test result: / { ended++; failures += $6 }
      !/^(running [0-9]|failures:$|test result: |note: run with|error: (test failed|[0-9]+ targets? failed)|    `--test )/
      END { if (canaries == programs && ended == programs && failures == programs) print canary, "fail canary" }'
}
