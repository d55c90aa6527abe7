# docker compose up --scale worker=2
name: gptsmith

x-gptsmith: &gptsmith
  build: .
  init: true
  restart: unless-stopped
  # Steps in flight get 60 seconds.
  stop_grace_period: 70s
  env_file:
    - {path: .env, required: false}
  environment:
    # On its socket, which only these containers share, PostgreSQL asks for no password.
    DATABASE_URL: postgresql://gptsmith@%2Fvar%2Frun%2Fpostgresql/gptsmith
    REDIS_URL: redis://redis
    GPTSMITH_URL: ${GPTSMITH_URL:-http://127.0.0.1:8000}
    # Only this machine can reach the port, so whatever does is its proxy.
    FORWARDED_ALLOW_IPS: "*"
  # For a model server on the host, such as Ollama. Only Docker Desktop has this name by itself.
  extra_hosts: ["host.docker.internal:host-gateway"]
  volumes: [data:/data, models:/models, postgresql-socket:/var/run/postgresql]
  depends_on:
    postgresql: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  web:
    <<: *gptsmith
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s

  worker:
    <<: *gptsmith
    command: [worker]

  postgresql:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: gptsmith
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    # The image creates no database without a password, so with none it is given a random one.
    entrypoint:
      - sh
      - -c
      - |
        export POSTGRES_PASSWORD="$${POSTGRES_PASSWORD:-$$(head -c 24 /dev/urandom | base64)}"
        exec docker-entrypoint.sh "$$@"
      - sh
    command: [postgres]
    volumes: [postgresql:/var/lib/postgresql/data, postgresql-socket:/var/run/postgresql]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, gptsmith]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing is kept in it alone.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

volumes:
  data:
  models:
  postgresql:
  postgresql-socket:
