# One site, with PostgreSQL for Airflow. docs/deployment.md gives the steps, and what site.toml must hold.
name: waves

services:
  waves:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        - WAVES_MAVEN_MIRROR
    command: ["waves", "up", "/site"]
    hostname: waves
    init: true
    restart: unless-stopped
    stop_grace_period: 2m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    env_file:
      - path: .env
        required: false
    environment:
      WAVES_AIRFLOW_DATABASE: postgresql://airflow@postgres/airflow
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose one in docker/.env}
    volumes:
      - type: bind
        source: ${WAVES_SITE:?give the absolute path of the site in docker/.env}
        target: /site
        bind:
          create_host_path: false
      - var:/site/var
    ports:
      - 127.0.0.1:8000:8000
      - 127.0.0.1:8080:8080
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          from urllib.request import ProxyHandler, build_opener
          for url in ("http://127.0.0.1:8000/healthz", "http://127.0.0.1:8080/api/v2/monitor/health"):
              assert b'"unhealthy"' not in build_opener(ProxyHandler({})).open(url).read()
      interval: 30s
      timeout: 20s
      start_period: 5m
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17.6-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_DB: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one in docker/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the server that makes the database at the first start listens only on a socket.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=airflow"]
      interval: 10s
      start_period: 1m

volumes:
  var:
  postgres:
