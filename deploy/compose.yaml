# One server with SQLite, behind Caddy, which gets a certificate for DOMAIN by itself.
# Put DOMAIN and any MERGEWARD_ settings in .env beside this file. See docs/deploy.md.
name: mergeward

services:
  mergeward:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      MERGEWARD_PUBLIC_URL: https://${DOMAIN:?set DOMAIN in deploy/.env}
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp:exec # `cargo install` and `go install` in setup.sh run what they build there
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges=true
      # Docker's defaults forbid the namespaces and the fresh /proc that each job's sandbox is made of.
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
      # Hands the container's cgroup to its user, so that each command can get one below it.
      - ${CGROUP_OPTION:-writable-cgroups=true}
    cgroup: private
    mem_limit: ${MEMORY_LIMIT:-16g}
    pids_limit: 20000
    ulimits:
      nofile: 65536
    stop_grace_period: 30s
    restart: unless-stopped

  caddy:
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN}
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    restart: unless-stopped

volumes:
  data:
  certificates:
