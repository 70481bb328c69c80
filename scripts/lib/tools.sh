# shellcheck shell=bash
# Installs the programs that the tests need into a cache outside the checkout.

readonly PACKAGES=(
  conftest=0.68.0
  etcd=3.4.16
  kubernetes-server=1.34.3
  opentofu=1.11.5
  shellcheck=0.11.0
  terraform-provider-keycloak=5.7.0
  terraform-provider-kubernetes=3.1.0
  terragrunt=1.0.6
  curl
  openssl
)
readonly PYTHON_LINTERS=(mypy=2.3.0 ruff=0.16.9)
readonly WEB_LINTERS=(actionlint=1.7.12 biome=2.4.10 typescript=5.9.3)
readonly POSTGRES_PACKAGE=postgresql=18.6

cache_folder() {
  if [[ -n ${TRUEUP_TEST_CACHE:-} ]]; then
    echo "$TRUEUP_TEST_CACHE"
  elif ((EUID == 0)); then
    # Postgres runs as nobody, who cannot enter root's home.
    echo /var/cache/trueup-test
  else
    echo "${XDG_CACHE_HOME:-$HOME/.cache}/trueup-test"
  fi
}

# Prints a folder of the cache. The first time, a function makes it, from its path and the other arguments.
cached() (
  local folder
  folder=$(cache_folder)/$(echo "$*" | cksum | cut -d' ' -f1)
  mkdir -p "${folder%/*}" || return
  if command -v flock >/dev/null; then
    exec 9>"$folder.lock" && flock 9
  fi
  if [[ ! -e $folder/.complete ]]; then
    echo "Installing ${*:2} into $folder" >&2
    rm -rf "$folder"
    "$1" "$folder" "${@:2}" >&2 && touch "$folder/.complete" || return
  fi
  echo "$folder"
)

install_from_conda_forge() {
  local installer
  installer=$(type -P micromamba mamba conda | head -n 1)
  if [[ -z $installer ]]; then
    echo "None of micromamba, mamba and conda is on PATH."
    return 1
  fi
  "$installer" create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

install_with_pip() {
  python3 -m venv "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@:2}"
}

conda_prefix() {
  cached install_from_conda_forge "$@"
}

python_prefix() {
  cached install_with_pip "$@"
}

tools_prefix() {
  conda_prefix "${PACKAGES[@]}"
}

python_linters_prefix() {
  conda_prefix "${PYTHON_LINTERS[@]}"
}

web_linters_prefix() {
  conda_prefix "${WEB_LINTERS[@]}"
}

# Prints the folder of the Postgres server's programs: the system's, or else conda-forge's.
postgres_folder() {
  local folder prefix
  for folder in "$(dirname "$(type -P initdb || echo /none/initdb)")" "$(pg_config --bindir 2>/dev/null)" \
    /usr/lib/postgresql/*/bin; do
    if [[ -x $folder/initdb && -x $folder/postgres ]]; then
      echo "$folder"
      return
    fi
  done
  prefix=$(conda_prefix "$POSTGRES_PACKAGE") && echo "$prefix/bin"
}
