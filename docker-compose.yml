# docker compose up --build, then open the link that the web service prints.
# More workers: docker compose up --scale worker=4
x-app: &app
  build:
    context: .
    args:
      EXTRAS: ${GREYCARD_EXTRAS:-s3}
  restart: unless-stopped
  init: true
  # Any setting can go in .env, beside this file. Those with no value below also come from the shell.
  env_file:
    - {path: .env, required: false}
  environment:
    DATABASE_URL: postgres://greycard@postgres:5432/greycard
    DATABASE_PASSWORD_FILE: /secrets/database-password
    REDIS_URL: redis://redis:6379/0
    GREYCARD_DATA: /data
    GREYCARD_URL:
    GREYCARD_SECRET_KEY:
    GREYCARD_TIME_ZONE:
    GREYCARD_JOB_SECONDS:
    GREYCARD_DEVICE:
    GREYCARD_DEBUG:
    GREYCARD_MODELS:
    GREYCARD_ARCFACE:
    GREYCARD_S3_BUCKET:
    GREYCARD_S3_URL:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_DEFAULT_REGION:
    GREYCARD_MAX_PHOTO_BYTES:
    GREYCARD_MAX_PHOTO_PIXELS:
    GREYCARD_MAX_ZIP_ENTRIES:
    GREYCARD_MAX_ZIP_BYTES:
    GREYCARD_MAX_TABLE_ROWS:
    GREYCARD_MAX_TABLE_BYTES:
    GREYCARD_MAX_TABLE_COLUMNS:
    GREYCARD_MAX_TABLE_CELLS:
    GREYCARD_MAX_CELL_LENGTH:
    GREYCARD_MAX_JSON_DEPTH:
  volumes:
    - data:/data
    - secrets:/secrets:ro

x-often: &often
  interval: 15s
  timeout: 10s
  retries: 5
  start_period: 60s

services:
  web:
    <<: *app
    command: [greycard, serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    ports:
      - ${GREYCARD_LISTEN:-127.0.0.1:8000}:8000
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/')"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  worker:
    <<: *app
    command: [greycard, worker]
    stop_grace_period: 30s
    healthcheck:
      <<: *often
      test: [CMD, greycard, health, worker]
    depends_on:
      web: {condition: service_healthy}  # it migrates the database

  sweeper:
    <<: *app
    command: [greycard, sweep]
    healthcheck:
      <<: *often
      test: [CMD, greycard, health, sweeper]
    depends_on:
      web: {condition: service_healthy}

  # Makes the database's password on the first start, so that none is in the repository.
  secrets:
    image: postgres:17
    entrypoint: [sh, -c, "test -s /secrets/database-password || head -c 24 /dev/urandom | base64 > /secrets/database-password"]
    volumes:
      - secrets:/secrets

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: greycard
      POSTGRES_PASSWORD_FILE: /secrets/database-password
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/secrets:ro
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, greycard]
    depends_on:
      secrets: {condition: service_completed_successfully}

  # It needs no volume: its messages only announce work that is in the database.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, ping]

volumes:
  data:
  database:
  secrets:
