# Prefect on PostgreSQL, a worker for the flows, and a Dask cluster. Put the four variables below in deploy/.env:
#   docker compose -f deploy/compose.yaml up --build
name: secondmark

x-image: &image
  image: secondmark
  pull_policy: never
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  networks: [inside]

x-prefect-client: &prefect-client
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: ${PREFECT_LOGIN:?Set PREFECT_LOGIN to name:password}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    networks: [inside]
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to letters and digits}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 2s
      retries: 60

  prefect:
    <<: *image
    restart: unless-stopped
    command: prefect server start --host 0.0.0.0 --port 4200
    networks: [inside, published]
    ports: [127.0.0.1:4200:4200]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_LOGIN:?Set PREFECT_LOGIN to name:password}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: /api
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://prefect:4200/api/health').raise_for_status()"]
      interval: 2s
      retries: 90

  # The worker creates the pool. `prefect work-pool create` would have the server fetch a list from the internet.
  worker:
    <<: *image
    restart: unless-stopped
    command: prefect worker start --pool secondmark --type process --limit 2 --install-policy never
    environment: *prefect-client
    volumes:
      - ${SECONDMARK_OUT:?Set SECONDMARK_OUT to a folder of user 1000}:/data/out
      - ${SECONDMARK_INBOX:?Set SECONDMARK_INBOX to a folder}:/data/inbox:ro
      - tls:/tls:ro
    depends_on:
      prefect: { condition: service_healthy }
      certificate: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, prefect, work-pool, inspect, secondmark]
      interval: 1h
      start_period: 2m
      start_interval: 3s

  deployments:
    <<: *image
    working_dir: /deploy
    command: prefect --no-prompt deploy --all
    environment:
      <<: *prefect-client
      SECONDMARK_OUT: /data/out
      SECONDMARK_INBOX: /data/inbox
      SECONDMARK_SCHEDULER: tls://dask-scheduler:8786
      SECONDMARK_TLS_CA_FILE: /tls/cert.pem
      SECONDMARK_TLS_CERT: /tls/cert.pem
      SECONDMARK_TLS_KEY: /tls/key.pem
    depends_on:
      worker: { condition: service_healthy }

  # Dask runs whatever code it is sent, so it accepts only the holders of this key.
  certificate:
    <<: *image
    command: >-
      sh -c "test -s /tls/cert.pem || openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=secondmark
      -keyout /tls/key.pem -out /tls/cert.pem"
    volumes: [tls:/tls]

  dask-scheduler:
    <<: *image
    restart: unless-stopped
    command: >-
      dask scheduler --host 0.0.0.0 --port 8786 --protocol tls --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /tls/cert.pem --tls-cert /tls/cert.pem --tls-key /tls/key.pem
    environment: &no-http
      DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES: "[]"
      DASK_DISTRIBUTED__WORKER__HTTP__ROUTES: "[]"
    volumes: [tls:/tls:ro]
    depends_on:
      certificate: { condition: service_completed_successfully }

  dask-worker:
    <<: *image
    restart: unless-stopped
    command: >-
      dask worker tls://dask-scheduler:8786 --nworkers 2 --nthreads 1 --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /tls/cert.pem --tls-cert /tls/cert.pem --tls-key /tls/key.pem
    environment: *no-http
    volumes: [tls:/tls:ro]
    depends_on:
      dask-scheduler: { condition: service_started }

networks:
  inside:
    internal: true
  published:

volumes:
  database:
  tls:
