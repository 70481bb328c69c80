# shellcheck shell=bash
# A KRaft cluster of two brokers with the standard authorizer, and Kafka's own admin client beside it.
# shellcheck disable=SC2154 # servers.sh sets scratch.

readonly KAFKA_VERSION=4.1.2
# Each has the port that follows the last one's. Only the first broker has the last two, so the admin
# client always asks that broker, and never reads an older copy than it did before.
readonly KAFKA_LISTENERS=(PLAINTEXT:PLAINTEXT TLS:SSL MUTUAL:SSL SASL:SASL_PLAINTEXT SASLTLS:SASL_SSL
  ADMIN:PLAINTEXT CONTROLLER:PLAINTEXT)

write_kafka_credentials() (
  cd "$scratch/kafka" &&
    certificate ca /CN=trueup-test -addext basicConstraints=critical,CA:TRUE &&
    certificate server /CN=server -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 &&
    certificate client /CN=trueup -CA ca.crt -CAkey ca.key -addext extendedKeyUsage=clientAuth &&
    certificate stranger /CN=trueup -addext extendedKeyUsage=clientAuth &&
    cat server.key server.crt >server.pem && secret >admin.password
)

# Prints the settings of broker 1 or 2, given the cluster's first port.
kafka_properties() {
  local node=$1 port=$(($2 + ($1 - 1) * 10)) roles=broker listeners='' listener mechanism
  local own=("${KAFKA_LISTENERS[@]:0:5}")
  if ((node == 1)); then
    roles=broker,controller own=("${KAFKA_LISTENERS[@]}")
  fi
  for listener in "${own[@]}"; do
    listeners+=,${listener%:*}://127.0.0.1:$((port++))
  done
  listeners=${listeners#,}
  cat <<END
node.id=$node
process.roles=$roles
log.dirs=data-$2-$node
listeners=$listeners
advertised.listeners=${listeners%,CONTROLLER*}
listener.security.protocol.map=$(IFS=, && echo "${KAFKA_LISTENERS[*]}")
inter.broker.listener.name=PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$(($2 + 6))
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:admin;User:CN=trueup
ssl.keystore.type=PEM
ssl.keystore.location=server.pem
ssl.truststore.type=PEM
ssl.truststore.location=ca.crt
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
num.network.threads=1
num.io.threads=2
log.cleaner.dedupe.buffer.size=2097152
log.index.size.max.bytes=4096
broker.session.timeout.ms=120000
controller.quorum.fetch.timeout.ms=60000
END
  for listener in sasl sasltls; do
    echo "listener.name.$listener.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule" \
      "required user_admin=\"$(<"$scratch/kafka/admin.password")\";"
    echo "listener.name.$listener.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule" \
      'required unsecuredLoginStringClaim_sub="admin";'
    for mechanism in scram-sha-256 scram-sha-512; do
      echo "listener.name.$listener.$mechanism.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule" \
        "required;"
    done
  done
}

# Becomes a Java program in the cluster's folder, given the folder of Kafka's jars.
kafka_java() {
  cd "$scratch/kafka" && exec java "${JAVA_OPTIONS[@]}" -Xmx1g -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -cp "$1/*:." "${@:2}" </dev/null
}

start_brokers() {
  local jars=$1 folder=$scratch/kafka port node started=()
  port=$(some_port)
  for node in 2 1; do
    kafka_properties "$node" "$port" >"$folder/$node.properties"
    {
      (kafka_java "$jars" kafka.tools.StorageTool format --config "$node.properties" --cluster-id "$2") &&
        kafka_java "$jars" kafka.Kafka "$node.properties"
    } >"$folder/broker-$node.log" 2>&1 &
    started+=($!)
  done
  kafka_java "$jars" Witness "$port" >"$folder/witness.log" 2>&1 &
  started+=($!)
  server_pids+=("${started[@]}")
  await test -s "$folder/witness.url" && echo "$port" >"$folder/port" && return
  kill -KILL "${started[@]}" 2>/dev/null
  return 1
}

# tests/kafka/cluster.rs describes the folder that this leaves in TRUEUP_TEST_KAFKA.
start_kafka() {
  local folder=$scratch/kafka jars cluster
  use_java
  jars=$(maven_jars "org.apache.kafka:kafka_2.13:$KAFKA_VERSION" org.slf4j:slf4j-simple:1.7.36)
  mkdir -m 700 "$folder"
  write_kafka_credentials || give_up Kafka "$folder"
  javac -Xlint:all,-path,-classfile -Werror -proc:none -cp "$jars/*" -d "$folder" tests/kafka/Witness.java
  cluster=$(secret | cut -c-21)A
  start_brokers "$jars" "$cluster" || start_brokers "$jars" "$cluster" || give_up Kafka "$folder"
  export TRUEUP_TEST_KAFKA=$folder
}
