# POSTGRES_PASSWORD=letters-and-digits docker compose up --scale worker=2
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
    DATABASE_URL: postgresql://gptsmith:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}@postgresql/gptsmith
    REDIS_URL: redis://redis
    GPTSMITH_URL: ${GPTSMITH_URL:-http://127.0.0.1:8000}
    # Only this machine can reach the port, so whatever does is its proxy.
    FORWARDED_ALLOW_IPS: "*"
  volumes: [data:/data, models:/models]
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
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgresql:/var/lib/postgresql/data]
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
