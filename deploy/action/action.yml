name: Mergeward
description: Gate a pull request inside this job, or upload this job's reports to a Mergeward server.

inputs:
  command:
    description: "`ci` runs the whole gate here. `upload` sends reports to a server."
    default: ci
  reports:
    description: Report files or globs, one to a line. For `ci`, see --coverage-file.
  server:
    description: For `upload`, the server's public URL.
  name:
    description: For `upload`, one of the names in `coverage.uploads`.
  mode:
    description: For `ci`, auto, pr or baseline.
  threshold:
    description: For `ci`, the percentage of changed lines that must be covered.
  fail-on:
    description: For `ci`, the mildest level of new finding that blocks.
  test-command:
    description: For `ci`, a shell command that runs the tests and writes a report.
  html-report:
    description: For `ci`, a folder for the HTML report.
  arguments:
    description: Further arguments, one to a line.

outputs:
  result:
    description: pass, unproven, would_fail, fail, error or nothing.
    value: ${{ steps.mergeward.outputs.result }}
  patch-coverage:
    description: The percentage of changed lines that are covered, or empty.
    value: ${{ steps.mergeward.outputs.patch-coverage }}
  total-coverage:
    description: The percentage of all lines that are covered, or empty.
    value: ${{ steps.mergeward.outputs.total-coverage }}
  uncovered-lines:
    description: How many changed lines no test runs, or empty.
    value: ${{ steps.mergeward.outputs.uncovered-lines }}
  new-findings:
    description: How many findings the change caused, or empty.
    value: ${{ steps.mergeward.outputs.new-findings }}

runs:
  using: composite
  steps:
    - id: own
      name: Look for the job's own uv
      shell: bash
      run: echo "uv=$(command -v uv || true)" >>"$GITHUB_OUTPUT"

    - id: fetched
      if: steps.own.outputs.uv == ''
      uses: astral-sh/setup-uv@c771a70e6277c0a99b617c7a806ffedaca235ff9 # v9.0.0
      with:
        version: "0.14.0"
        enable-cache: false
        add-problem-matchers: false
        ignore-empty-workdir: true

    # uv fetches a Python if the runner has none that fits. The job's own stays first on PATH.
    - name: Install Mergeward
      shell: bash
      env:
        UV: ${{ steps.own.outputs.uv || steps.fetched.outputs.uv-path }}
      run: |
        cd "$GITHUB_ACTION_PATH/../.."
        rm -rf "$RUNNER_TEMP/mergeward"
        "$UV" venv --quiet --no-project --python ">=3.11,<3.13" "$RUNNER_TEMP/mergeward"
        "$UV" pip install --quiet --python "$RUNNER_TEMP/mergeward/bin/python" -c constraints.txt .

    - id: mergeward
      name: Run Mergeward
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.command == 'ci' && github.token || '' }}
        MERGEWARD_INPUT_COMMAND: ${{ inputs.command }}
        MERGEWARD_INPUT_REPORTS: ${{ inputs.reports }}
        MERGEWARD_INPUT_SERVER: ${{ inputs.server }}
        MERGEWARD_INPUT_NAME: ${{ inputs.name }}
        MERGEWARD_INPUT_MODE: ${{ inputs.mode }}
        MERGEWARD_INPUT_THRESHOLD: ${{ inputs.threshold }}
        MERGEWARD_INPUT_FAIL_ON: ${{ inputs.fail-on }}
        MERGEWARD_INPUT_TEST_COMMAND: ${{ inputs.test-command }}
        MERGEWARD_INPUT_HTML_REPORT: ${{ inputs.html-report }}
        MERGEWARD_INPUT_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        words=("$MERGEWARD_INPUT_COMMAND")
        option() { if [ -n "$2" ]; then words+=("$1=$2"); fi; }
        each_line() { while read -r line; do if [ -n "$line" ]; then words+=("$1$line"); fi; done <<<"$2"; }

        option --server "$MERGEWARD_INPUT_SERVER"
        option --name "$MERGEWARD_INPUT_NAME"
        option --mode "$MERGEWARD_INPUT_MODE"
        option --threshold "$MERGEWARD_INPUT_THRESHOLD"
        option --fail-on "$MERGEWARD_INPUT_FAIL_ON"
        option --test-command "$MERGEWARD_INPUT_TEST_COMMAND"
        option --html-report "$MERGEWARD_INPUT_HTML_REPORT"
        each_line "" "$MERGEWARD_INPUT_ARGUMENTS"
        case "$MERGEWARD_INPUT_COMMAND" in
          ci) each_line --coverage-file= "$MERGEWARD_INPUT_REPORTS" ;;
          upload) words+=(--) && each_line "" "$MERGEWARD_INPUT_REPORTS" ;;
          *) echo "::error::The input 'command' must be ci or upload." && exit 2 ;;
        esac
        exec "$RUNNER_TEMP/mergeward/bin/mergeward" "${words[@]}"
