name: UV lock fresh
description: uv.lock agrees with pyproject.toml
targets:
  script: test -f uv.lock
script: uv lock --check
schedule: "0 */8 * * *"
