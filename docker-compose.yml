# PostgreSQL, the API and its workers. docs/containers.md explains them.
#
#   SVMD_ADMIN_KEY and POSTGRES_PASSWORD come from the shell or from .env.
#   docker compose up --build --wait --scale worker=4
name: svmd

x-database: &database
  SVMD_DATABASE_URL: postgresql://svmd@postgres:5432/svmd
  # Apart from the URL, so that it may hold any character.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to a long random string}

x-svmd: &svmd
  build: .
  init: true
  restart: unless-stopped
  # Requests get 10 s to finish, and workers then hand back their jobs.
  stop_grace_period: 30s
  read_only: true
  # A volume and not a tmpfs, so that uploads do not count as memory.
  volumes: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: svmd
      POSTGRES_DB: svmd
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first start runs a passing server on the Unix socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=svmd, --dbname=svmd]
      interval: 2s
      timeout: 5s
      retries: 30

  api:
    <<: *svmd
    command: [serve, --workers, "0"]
    environment:
      <<: *database
      SVMD_ADMIN_KEY: ${SVMD_ADMIN_KEY:?set it to a long random string}
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000

  worker:
    <<: *svmd
    command: [worker]
    environment: *database
    deploy:
      replicas: 2
    healthcheck:
      # A worker has no port to ask. If it dies or hangs, the others take over its job.
      disable: true

volumes:
  database:
