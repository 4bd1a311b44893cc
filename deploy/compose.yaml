# The ready site on PostgreSQL and Valkey. Its variables go in deploy/.env; see docs/operations.md.
name: sluice

x-site: &site
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  env_file: .env
  environment:
    DATABASE_URL: postgres://sluice:${POSTGRES_PASSWORD:?Set it in deploy/.env}@postgres/sluice
    REDIS_URL: redis://valkey:6379/0
  volumes: [data:/data]
  depends_on:
    migrate: { condition: service_completed_successfully }
    valkey: { condition: service_started }
  restart: unless-stopped

services:
  migrate:
    <<: *site
    command: python manage.py migrate --no-input
    depends_on:
      postgres: { condition: service_healthy }
    restart: "no"

  web:
    <<: *site
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/api/v1/health")

  worker:
    <<: *site
    command: >
      python manage.py rqworker sluice-priority sluice
      --worker-class sluice.ingestion.queue.worker.Worker --verbosity 0
    stop_grace_period: 130s # parsing a file may take PARSE_SECONDS
    deploy: { replicas: 2 }

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: sluice
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, since the server that sets the database up answers on its socket.
      test: pg_isready --host 127.0.0.1 --username sluice
      interval: 2s
      retries: 30
    restart: unless-stopped

  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --save, ""] # it holds nothing that the database cannot restore
    restart: unless-stopped

volumes:
  data:
  database:
