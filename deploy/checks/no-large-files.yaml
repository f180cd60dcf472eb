name: No large files
description: No file over 5 MB is added
targets:
  regex: ".*"
script: |
  #!/usr/bin/env bash
  set -euo pipefail
  limit=$((5 * 1024 * 1024))
  # A pull request answers for the files that it touched, and a branch for all of its own.
  if [[ -n ${BASE_SHA:-} ]]; then
    since=$(git merge-base "$BASE_SHA" HEAD)
  else
    since=$(git hash-object -t tree /dev/null)
  fi
  git diff -z --name-only --diff-filter=AMT --find-renames=100% "$since" HEAD | {
    status=0
    while IFS= read -rd '' file; do
      if [[ -f $file && ! -L $file ]] && (($(wc -c <"$file") > limit)); then
        echo "::error file=$file,line=1::$file is over 5 MB. Keep it in Git LFS, or outside the repository."
        status=1
      fi
    done
    exit $status
  }
