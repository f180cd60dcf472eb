name: No conflict markers
description: No file holds the remains of a merge conflict
targets:
  regex: ".*"
script: |
  # A line of seven = is also a heading's underline, so only the outer markers count.
  found=$(git -c core.quotePath=false grep -nIE '^(<{7}|>{7}) ')
  case $? in
    0) printf '%s\n' "$found" | sed -E 's/^([^:]*):([0-9]+):.*/::error file=\1,line=\2::A conflict marker/'
       exit 1 ;;
    1) echo "No conflict markers." ;;
    *) exit 2 ;;
  esac
