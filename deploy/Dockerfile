# Build from the repository's root: docker build -f deploy/Dockerfile -t mergeward .
FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY app-manifest.yml constraints.txt pyproject.toml README.md ./
COPY app app
COPY checks checks
COPY core core
RUN python -m venv /opt/mergeward \
    && /opt/mergeward/bin/pip install --no-cache-dir -c constraints.txt ".[postgres]"

FROM python:3.11-slim-bookworm
# The compiler is for repositories' native packages. Debian keeps no old versions to pin.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap build-essential ca-certificates curl git tini unzip xz-utils \
    && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/include/node /usr/local/include/node
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && useradd --uid 10001 --user-group --create-home --shell /usr/sbin/nologin mergeward \
    && install -d -m 700 -o mergeward -g mergeward /data
COPY --from=build /opt/mergeward /opt/mergeward
COPY deploy/entrypoint.sh /usr/local/bin/entrypoint

ENV MERGEWARD_DATA_DIR=/data PATH=$PATH:/opt/mergeward/bin
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8000/healthz"]
# Each sandbox leaves a process for init to collect.
ENTRYPOINT ["tini", "--", "sh", "/usr/local/bin/entrypoint"]
CMD ["mergeward", "serve", "--host", "0.0.0.0"]
