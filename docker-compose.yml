# Postgres, the API and two workers. Write the secrets once, and keep the file: without TRUEUP_KEY
# the stored state cannot be read.
#
#   (umask 077; set -C; printf 'POSTGRES_PASSWORD=%s\nTRUEUP_ADMIN_TOKEN=%s\nTRUEUP_KEY=%s\n' \
#     "$(openssl rand -hex 24)" "$(openssl rand -hex 24)" "$(openssl rand -base64 32)" > .env)
#   docker compose up --build
name: trueup

x-environment: &environment
  DATABASE_URL: postgres://trueup:${POSTGRES_PASSWORD:?see the top of docker-compose.yml}@postgres/trueup
  TRUEUP_KEY: ${TRUEUP_KEY:?see the top of docker-compose.yml}

x-trueup: &trueup
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  # Calls in flight finish and are recorded before a process stops.
  stop_grace_period: 660s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: trueup
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of docker-compose.yml}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, trueup]
      interval: 2s
      retries: 30

  api:
    <<: *trueup
    command: [serve, --workers, "0"]
    environment:
      <<: *environment
      TRUEUP_ADMIN_TOKEN: ${TRUEUP_ADMIN_TOKEN:?see the top of docker-compose.yml}
    ports:
      # This is plain HTTP. Set TRUEUP_TLS_CERT and TRUEUP_TLS_KEY, or add a proxy, before you open it to a network.
      - 127.0.0.1:8080:8080
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, --fail, --silent, http://127.0.0.1:8080/readyz]
      interval: 5s
      retries: 12

  worker:
    <<: *trueup
    command: [worker]
    environment: *environment
    deploy:
      replicas: 2
    depends_on:
      postgres: {condition: service_healthy}

volumes:
  postgres:
