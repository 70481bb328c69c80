# shellcheck shell=bash
# The servers that the PostgreSQL backend is tested on: one version on each side of 16, which changed what an
# administrator who is no superuser may do.
# shellcheck disable=SC2154 # servers.sh sets scratch.

readonly OLDER_POSTGRES_PACKAGE=postgresql=15.18

# Starts a server with TLS, and prints its superuser's URL. It takes a name for the server's folder, the prefix of its
# programs, its newest protocol, and further arguments for OpenSSL, which signs its certificate with its own key.
start_postgres_version() (
  local postgres_home=$scratch/$1
  PATH=$2/bin:$PATH
  init_postgres
  as_postgres openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 \
    -subj /CN=server -keyout data/server.key -out data/server.crt "${@:4}" 2>"$postgres_home/openssl.log" ||
    give_up Postgres "$postgres_home"
  run_postgres "-c ssl=on -c ssl_max_protocol_version=$3 -c allow_in_place_tablespaces=on"
)

# Sets TRUEUP_TEST_OLDER_POSTGRES and TRUEUP_TEST_NEWEST_POSTGRES to URLs.
provide_postgres_versions() {
  local older newest
  [[ -z ${TRUEUP_TEST_OLDER_POSTGRES:-} || -z ${TRUEUP_TEST_NEWEST_POSTGRES:-} ]] || return 0
  if older=$(conda_prefix "$OLDER_POSTGRES_PACKAGE") && newest=$(conda_prefix "$POSTGRES_PACKAGE"); then
    TRUEUP_TEST_OLDER_POSTGRES=$(start_postgres_version postgres-older "$older" TLSv1.2 -x509v1)
    TRUEUP_TEST_NEWEST_POSTGRES=$(start_postgres_version postgres-newest "$newest" TLSv1.3 \
      -addext basicConstraints=critical,CA:TRUE -addext subjectAltName=IP:127.0.0.1)
    export TRUEUP_TEST_OLDER_POSTGRES TRUEUP_TEST_NEWEST_POSTGRES
  else
    skip "the tests of the PostgreSQL backend" "put micromamba, mamba or conda on PATH, with conda-forge in reach"
  fi
}
