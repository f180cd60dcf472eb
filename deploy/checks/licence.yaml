name: Licence
description: The repository has a licence file at its root
targets:
  regex: ".*"
severity: warning
script: |
  if ! git ls-files | grep -Ei '^((un)?licen[cs]e|copying)([-._][^/]*)?$'; then
    echo "$REPO_FULL_NAME has no LICENSE file."
    exit 1
  fi
