# Two servers and three workers on PostgreSQL, behind Caddy.
# Put DOMAIN, POSTGRES_PASSWORD and any MERGEWARD_ settings in .env beside this file. See docs/deploy.md.
name: mergeward

x-database: &database
  MERGEWARD_DATABASE_URL: postgresql://mergeward@postgres/mergeward
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in deploy/.env}

x-after-database: &after-database
  postgres:
    condition: service_healthy

services:
  mergeward:
    extends:
      file: compose.yaml
      service: mergeward
    environment:
      <<: *database
      MERGEWARD_JOBS: "0"
    # These run no jobs, so Docker's own confinement stays on.
    security_opt: !override
      - no-new-privileges=true
    depends_on: *after-database
    deploy:
      replicas: 2

  worker:
    extends:
      file: compose.yaml
      service: mergeward
    command: ["mergeward", "worker"]
    environment: *database
    healthcheck:
      disable: true # a worker has no port
    depends_on: *after-database
    deploy:
      replicas: 3

  caddy:
    extends:
      file: compose.yaml
      service: caddy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: mergeward
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "mergeward"]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  data:
  certificates:
  postgres:
