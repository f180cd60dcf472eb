name: Pinned actions
description: Workflows name each action by its commit, since a tag can be moved
targets:
  script: test -d .github/workflows
severity: warning
schedule: "0 6 * * 1"
script: |
  set -e
  [ -d .github/workflows ] || exit 0
  find .github/workflows -type f \( -name '*.yml' -o -name '*.yaml' \) -exec awk '
    /^[ -]*uses:/ {
      action = $0
      sub(/^[ -]*uses: */, "", action); sub(/ +#.*/, "", action); gsub(/["\047\r ]/, "", action)
      version = action; sub(/.*@(sha256:)?/, "", version)
      if (action ~ /^\.\// || (version ~ /^[0-9a-f]+$/ && length(version) >= 40)) next
      printf "::warning file=%s,line=%d::%s is not pinned to a commit\n", FILENAME, FNR, action
      failed = 1
    }
    END { exit failed }' {} +
