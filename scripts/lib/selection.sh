# shellcheck shell=bash
# Chooses the tests to run. A test that needs a server or a tool is ignored unless it is asked for, and names
# its needs in its attribute: #[ignore = "skipped: needs scripts/test (Postgres, Kafka)"].

# Each need that a test may name, and the variable that is set once it is provided.
declare -rA NEEDS=(
  [Postgres]=TRUEUP_TEST_DATABASE_URL
  [Postgres versions]=TRUEUP_TEST_NEWEST_POSTGRES
  [Kubernetes]=TRUEUP_TEST_KUBERNETES
  [Kafka]=TRUEUP_TEST_KAFKA
  [Keycloak]=TRUEUP_TEST_KEYCLOAK
  [Gitea]=TRUEUP_TEST_GITEA
  [Chromium]=TRUEUP_TEST_CHROMEDRIVER
  [tools]=TRUEUP_TEST_TOOLS
  [plugins]=TRUEUP_TEST_PLUGINS
  [old plugins]=TRUEUP_TEST_OLD_PLUGINS
  [lab plugin]=TRUEUP_TEST_LAB
  [moto]=TRUEUP_TEST_MOTO
  [Vault]=TRUEUP_TEST_VAULT
  [cs]=TRUEUP_TEST_CS
)

# Prints the full name of each ignored test, a tab and its reason. The test harness cannot list reasons.
ignored_tests() {
  find tests -name '*.rs' -exec awk '
    /^#\[ignore/ { split($0, quoted, "\""); reason = quoted[2]; is_ignored = 1 }
    is_ignored && match($0, /^(async )?fn [a-z0-9_]+/) {
      name = substr($0, 1, RLENGTH); sub(/.* /, "", name)
      module = FILENAME; sub(/^tests\//, "", module); sub(/(\/mod)?\.rs$/, "", module); gsub(/\//, "::", module)
      print module "::" name "\t" reason
      is_ignored = 0
    }' {} + | sort
}

# Sets `selection` to the harness's arguments that run every test whose needs are met, and `unmet` to a line for
# each of the others. A test that is ignored for another reason stays out.
# shellcheck disable=SC2034 # scripts/test reads both.
select_tests() {
  local name reason need needs missing variable pattern='^skipped: needs scripts/test \((.+)\)$'
  selection=(--include-ignored) unmet=()
  while IFS=$'\t' read -r name reason; do
    if [[ $reason != skipped* ]]; then
      selection+=(--skip "$name")
      continue
    elif [[ ! $reason =~ $pattern ]]; then
      echo "The reason of $name must have the form \"skipped: needs scripts/test (Postgres, Kafka)\"." >&2
      return 1
    fi
    IFS=, read -ra needs <<<"${BASH_REMATCH[1]//, /,}"
    missing=
    for need in "${needs[@]}"; do
      variable=${NEEDS[$need]:?$name needs \"$need\", which scripts/lib/selection.sh does not list}
      [[ -n ${!variable:-} ]] || missing+=", $need"
    done
    if [[ -n $missing ]]; then
      selection+=(--skip "$name")
      unmet+=("test $name ... skipped: no ${missing#, }")
    fi
  done < <(ignored_tests)
}
