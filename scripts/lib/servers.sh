# shellcheck shell=bash
# Throwaway servers on loopback. Their data lives in one scratch folder, which goes when they stop.

scratch=
server_pids=()

prepare_servers() {
  scratch=$(mktemp -d "${TMPDIR:-/tmp}/trueup-test.XXXXXX")
  chmod 711 "$scratch"
  trap stop_servers EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
}

stop_servers() {
  local postgres_home
  trap '' HUP INT TERM
  if ((${#server_pids[@]})); then
    # Nothing of theirs is worth a graceful stop, and the API server's takes up to a minute.
    { kill -KILL "${server_pids[@]}" && wait "${server_pids[@]}"; } 2>/dev/null || true
  fi
  for postgres_home in "$scratch"/postgres*; do
    if [[ -e $postgres_home/data/postmaster.pid ]]; then
      as_postgres ./pg_ctl stop --pgdata=data --mode=immediate --silent || true
    fi
  done
  rm -rf "$scratch"
}

# A port below the ephemeral range. A server that finds it taken is started again on another.
some_port() {
  echo $((20000 + RANDOM % 12000))
}

secret() {
  od -An -N16 -tx1 /dev/urandom | tr -d ' \n'
}

# Ends the run with the last lines of the logs in a folder.
give_up() {
  tail -n 20 "$2"/*.log >&2 || true
  echo "$1 did not start." >&2
  exit 1
}

# Runs a command in the folder of a Postgres, which refuses to run as root. The caller sets postgres_home.
as_postgres() (
  cd "$postgres_home" || return
  if ((EUID == 0)); then
    exec setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
  fi
  exec "$@"
)

init_postgres() {
  mkdir -m 700 "$postgres_home"
  secret >"$postgres_home/password"
  if ((EUID == 0)); then
    chown -R nobody "$postgres_home"
  fi
  as_postgres initdb --pgdata=data --username=postgres --auth=password --pwfile=password --encoding=UTF8 \
    --no-locale --no-sync >"$postgres_home/initdb.log" 2>&1 || give_up Postgres "$postgres_home"
  # It is stopped by the pg_ctl of its own version.
  ln -s "$(type -P pg_ctl)" "$postgres_home/pg_ctl"
}

# Starts the server with further options, and prints its superuser's URL. Its commits wait for the disk only with
# fsync=on in the environment.
run_postgres() {
  local port options="-c unix_socket_directories= -c fsync=${fsync:-off} -c max_connections=500 $1"
  for _ in 1 2 3 4 5; do
    port=$(some_port)
    if as_postgres pg_ctl start --pgdata=data --log=postgres.log --silent \
      --options="-h 127.0.0.1 -p $port $options" >&2; then
      echo "postgres://postgres:$(<"$postgres_home/password")@127.0.0.1:$port/postgres"
      return
    fi
  done
  give_up Postgres "$postgres_home"
}

start_postgres() {
  local postgres_home=$scratch/postgres
  init_postgres
  TRUEUP_TEST_DATABASE_URL=$(run_postgres "")
  export TRUEUP_TEST_DATABASE_URL
}

# Starts one of the cluster's programs in the background.
launch() {
  (cd "$scratch/kubernetes" && exec "$TRUEUP_TEST_TOOLS/bin/$1" "${@:2}" </dev/null >"$1.log" 2>&1) &
  server_pids+=($!)
}

# Runs a command until it succeeds, for two minutes at most and only while the last launched program lives.
await() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    kill -0 "$!" 2>/dev/null && ((SECONDS < deadline)) || return
    sleep 0.2
  done
}

# Writes NAME.key, and NAME.crt for a subject, with any further arguments passed to OpenSSL.
certificate() {
  "$TRUEUP_TEST_TOOLS/bin/openssl" req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
    -days 30 -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>>openssl.log
}

write_credentials() (
  cd "$scratch/kubernetes" &&
    certificate ca /CN=trueup-test -addext basicConstraints=critical,CA:TRUE &&
    certificate server /CN=server -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1,DNS:kubernetes.test &&
    certificate client /O=system:masters/CN=certified -CA ca.crt -CAkey ca.key -addext extendedKeyUsage=clientAuth &&
    certificate accounts /CN=accounts &&
    secret >admin.token &&
    printf '%s,admin,1,system:masters\n' "$(<admin.token)" >tokens.csv
)

start_api_server() {
  local folder=$scratch/kubernetes port
  for _ in 1 2 3; do
    port=$(some_port)
    printf 'https://127.0.0.1:%s' "$port" >"$folder/url"
    launch kube-apiserver --etcd-servers=unix://clients:0 --bind-address=127.0.0.1 --secure-port="$port" \
      --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 \
      --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt \
      --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=https://kubernetes.test \
      --service-account-key-file=accounts.crt --service-account-signing-key-file=accounts.key \
      --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true
    if await grep -qs "Serving securely" "$folder/kube-apiserver.log"; then
      await "$TRUEUP_TEST_TOOLS/bin/curl" --silent --fail --noproxy '*' --output /dev/null --cacert "$folder/ca.crt" \
        --cert "$folder/client.crt" --key "$folder/client.key" "$(<"$folder/url")/readyz"
      return
    fi
  done
  return 1
}

# tests/support/cluster.rs describes the folder that this leaves in TRUEUP_TEST_KUBERNETES.
start_kubernetes() {
  local folder=$scratch/kubernetes
  mkdir -m 700 "$folder"
  write_credentials || give_up Kubernetes "$folder"
  # These addresses are socket files in the folder: etcd asks for no credentials, so it gets no port.
  launch etcd --listen-client-urls=unix://clients:0 --advertise-client-urls=unix://clients:0 \
    --listen-peer-urls=unix://peers:0 --initial-advertise-peer-urls=unix://peers:0 \
    --initial-cluster=default=unix://peers:0
  start_api_server || give_up Kubernetes "$folder"
  cat >"$folder/kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: certified}}]
clusters: [{name: test, cluster: {server: "$(<"$folder/url")", certificate-authority: ca.crt}}]
users: [{name: certified, user: {client-certificate: client.crt, client-key: client.key}}]
END
  launch kube-controller-manager --kubeconfig=kubeconfig --secure-port=0 --leader-elect=false \
    --kube-api-qps=500 --kube-api-burst=1000 --root-ca-file=ca.crt --service-account-private-key-file=accounts.key \
    --controllers=namespace,serviceaccount,serviceaccount-token,root-ca-cert-publisher \
    --controllers=clusterrole-aggregation,deployment,replicaset
  export TRUEUP_TEST_KUBERNETES=$folder
}
