# One API server, two workers and Postgres. docs/deployment.md says what .env needs.
x-weft: &weft
  build: .
  env_file: .env
  environment:
    WEFT_DB: postgres://weft@postgres/weft?sslmode=disable
    # Not in the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    WEFT_JWT_SECRET: ${WEFT_JWT_SECRET:?set it in .env}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  # Longer than the 25 s that runs get to finish their step.
  stop_grace_period: 30s

services:
  api:
    <<: *weft
    command: [serve, --role, api]
    ports: ["127.0.0.1:8123:8123"]

  worker:
    <<: *weft
    command: [serve, --role, worker]
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: weft
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, weft]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
