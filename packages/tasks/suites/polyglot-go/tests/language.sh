TOOLS=go

run_tests() {
  export GOFLAGS=-buildvcs=false GOTOOLCHAIN=local GOPROXY=off
  go version
  local package files
  package=$(go list -f '{{.Name}}' .) || return
  printf 'package %s\nimport "testing"\nfunc Test_%s(t *testing.T) { t.Fail() }\n' "$package" "$CANARY" > zz_test.go
  files=$(go list -f '{{join .TestGoFiles " "}} {{join .XTestGoFiles " "}}' .) || return

  apart go test -v -vet=off -timeout=0 . |
    awk -v canary="$CANARY" -v expected="$(grep -hoP '^func \KTest\w*(?=\(\w+ \*testing\.T\))' $files | xargs)" '
      match($0, /--- (PASS|FAIL|SKIP): [^ \/]+ /) {
        split(substr($0, RSTART, RLENGTH), words, " ")
        outcome[words[3]] = words[2] == "FAIL:" ? "fail" : "pass"
      }
      !/^ *(=== |--- (PASS|SKIP)|FAIL(\t|$))/
      END {
        for (place = split(expected, names, " "); place > 0; place--) {
          name = names[place]
          if (!(name in outcome)) missing = 1
          else if (name != "Test_" canary) print canary, outcome[name], name
        }
        if (!missing) print canary, outcome["Test_" canary], "canary"
      }'
}
