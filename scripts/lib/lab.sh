# shellcheck shell=bash
# The tests' own provider plugin.

readonly LAB_SOURCE=tests/plugin/lab

# The second argument names the sources, so that an edit of them makes a new folder in the cache.
build_lab() {
  CGO_ENABLED=0 go -C "$LAB_SOURCE" build -buildvcs=false -o "$1/terraform-provider-lab" .
}

# Sets TRUEUP_TEST_LAB to the folder of its program.
provide_lab() {
  local sources
  [[ -z ${TRUEUP_TEST_LAB:-} ]] || return 0
  sources=$(cat "$LAB_SOURCE"/*.go "$LAB_SOURCE"/go.{mod,sum} | cksum | cut -d' ' -f1)
  if command -v go >/dev/null && TRUEUP_TEST_LAB=$(cached build_lab "lab-$sources"); then
    export TRUEUP_TEST_LAB
  else
    unset TRUEUP_TEST_LAB
    skip "the tests of the lab plugin" "put Go 1.25 or later on PATH"
  fi
}
