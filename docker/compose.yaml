# POSTGRES_PASSWORD=... PROJECT=/folder/with/model.toml docker compose -f docker/compose.yaml up --build
x-stratafit: &stratafit
  image: stratafit
  pull_policy: never  # on a public registry, that name may be anyone's
  init: true
  restart: unless-stopped

# The drivers read PGPASSWORD, so no URL and no command line holds the password.
x-environment: &environment
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  DO_NOT_TRACK: "1"

x-health: &health
  interval: 15s
  timeout: 10s
  retries: 5
  start_period: 120s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: stratafit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *health
      # Over TCP, which stays closed until the databases are made.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, stratafit]

  prefect:
    <<: *stratafit
    build:  # the other services wait for this one, and use its image
      context: ..
      dockerfile: docker/Dockerfile
    command: [python, -m, stratafit.runtime.prefect_app, --host, 0.0.0.0, --port, "4200", --name, prefect]
    environment:
      <<: *environment
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://stratafit@postgres:5432/prefect
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED: events,flow_runs
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /state/cache/compose-prefect-ui
      STRATAFIT_HOME: /state
    ports:
      - 127.0.0.1:4200:4200
    volumes:
      - state:/state  # its password, which the scheduler reads there too
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]

  mlflow:
    <<: *stratafit
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --allowed-hosts=mlflow:5000,127.0.0.1:5000,localhost:5000
      - --backend-store-uri=postgresql+psycopg://stratafit@postgres:5432/mlflow
      - --artifacts-destination=/artifacts
    environment:
      <<: *environment
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports:
      - 127.0.0.1:5000:5000
    volumes:
      - artifacts:/artifacts
    depends_on:
      postgres: {condition: service_healthy}
      prefect: {condition: service_started}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]

  scheduler:
    <<: *stratafit
    command: [stratafit, serve, --config, "/project/${CONFIG:-model.toml}"]
    environment:
      <<: *environment
      MLFLOW_TRACKING_URI: http://mlflow:5000
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
      PREFECT_RUNNER_SERVER_PORT: "8080"
      PREFECT_RUNNER_POLL_FREQUENCY: "5"
      SCORES_URL: postgresql://stratafit@postgres:5432/scores
      STRATAFIT_HOME: /state
    volumes:
      - state:/state
      - ${PROJECT:?set PROJECT to the folder with the configuration and the data}:/project:ro
    depends_on:
      prefect: {condition: service_healthy}
      mlflow: {condition: service_healthy}
    stop_grace_period: 45s
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/health')"]

volumes:
  postgres:
  artifacts:
  state:
