# shellcheck shell=bash
# Real provider plugins, Vault, and moto, which stands in for AWS.
# shellcheck disable=SC2154 # servers.sh sets scratch.

readonly PLUGIN_PACKAGES=(
  terraform-provider-archive=2.8.0
  terraform-provider-aws=6.46.0
  terraform-provider-external=2.4.0
  terraform-provider-keycloak=5.7.0
  terraform-provider-kubernetes=3.1.0
  terraform-provider-local=2.9.0
  terraform-provider-null=3.3.0
  terraform-provider-postgresql=1.26.0
  terraform-provider-random=3.9.0
  terraform-provider-time=0.14.0
  terraform-provider-tls=4.3.0
  terraform-provider-vault=5.9.0
)
# Its random_password is three schema versions behind.
readonly OLD_PLUGIN_PACKAGES=(terraform-provider-random=3.1.0)
readonly MOTO_PACKAGES=("moto[awslambda,ssm,sts]==5.2.7" flask flask-cors)
readonly VAULT_PACKAGE=vault=2.0.1

start_moto() {
  local folder=$scratch/moto
  mkdir "$folder"
  # Each new account would otherwise load over a thousand machine images.
  MOTO_EC2_LOAD_DEFAULT_AMIS=false "$1" --host 127.0.0.1 --port 0 </dev/null >"$folder/moto.log" 2>&1 &
  server_pids+=($!)
  await grep -qs "Running on" "$folder/moto.log" || give_up moto "$folder"
  TRUEUP_TEST_MOTO=$(grep -om 1 'http://127.0.0.1:[0-9]*' "$folder/moto.log")
  export TRUEUP_TEST_MOTO
}

# Sets TRUEUP_TEST_PLUGINS and TRUEUP_TEST_OLD_PLUGINS to filesystem mirrors, and TRUEUP_TEST_MOTO to a URL.
provide_plugins() {
  local found
  if [[ -z ${TRUEUP_TEST_PLUGINS:-} ]]; then
    if found=$(conda_prefix "${PLUGIN_PACKAGES[@]}"); then
      export TRUEUP_TEST_PLUGINS=$found/plugins
    else
      skip "the tests of provider plugins" "put micromamba, mamba or conda on PATH, with conda-forge in reach"
    fi
  fi
  if [[ -z ${TRUEUP_TEST_OLD_PLUGINS:-} ]]; then
    if found=$(conda_prefix "${OLD_PLUGIN_PACKAGES[@]}"); then
      export TRUEUP_TEST_OLD_PLUGINS=$found/plugins
    else
      skip "the test of a plugin's upgrade" "put micromamba, mamba or conda on PATH, with conda-forge in reach"
    fi
  fi
  if [[ -z ${TRUEUP_TEST_MOTO:-} ]]; then
    if found=$(python_prefix "${MOTO_PACKAGES[@]}"); then
      start_moto "$found/bin/moto_server"
    else
      skip "the tests of the aws plugin" "put python3 with venv and pip on PATH"
    fi
  fi
}

# Sets TRUEUP_TEST_VAULT to the path of the program. A test starts a server of its own.
provide_vault() {
  local found
  [[ -z ${TRUEUP_TEST_VAULT:-} ]] || return 0
  if found=$(conda_prefix "$VAULT_PACKAGE"); then
    export TRUEUP_TEST_VAULT=$found/bin/vault
  else
    skip "the tests that need Vault" "put micromamba, mamba or conda on PATH, with conda-forge in reach"
  fi
}
