name: ralph
description: Work through a task list, or a report, with a sandboxed coding agent
inputs:
  args:
    description: The command and its flags, split at white space, as in "run --create-pr" or "autopilot --budget 10"
    default: run --create-pr
  timeout-minutes:
    description: The job's own timeout-minutes. ralph stops early enough to push its work and save its state
    default: "360"
  state-key:
    description: Tells apart the saved states of several jobs in one repository
    default: default
outputs:
  exit-code:
    description: ralph's exit code. 2 means that a limit was reached, which does not fail the step
    value: ${{ steps.ralph.outputs.exit-code }}
  report:
    description: The path of the HTML report, if there was a run
    value: ${{ steps.ralph.outputs.report }}
runs:
  using: composite
  steps:
    # Any Go will do: it fetches the version that ralph needs, and the project's own stays first on PATH.
    - name: Build ralph
      shell: bash
      run: GOTOOLCHAIN=auto make -C "$GITHUB_ACTION_PATH" install PREFIX="$RUNNER_TEMP/ralph"
    - name: Restore the state
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/ralph-kept
        key: ralph-${{ inputs.state-key }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ralph-${{ inputs.state-key }}/
    - name: Run ralph
      id: ralph
      shell: bash
      env:
        RALPH_ARGS: ${{ inputs.args }}
        RALPH_JOB_MINUTES: ${{ inputs.timeout-minutes }}
      run: |
        read -r -d '' -a args <<<"$RALPH_ARGS" || true
        export RALPH_BIN=$RUNNER_TEMP/ralph/bin/ralph RALPH_KEPT=$RUNNER_TEMP/ralph-kept
        export RALPH_REPORT=$RUNNER_TEMP/ralph-report.html RALPH_SUMMARY=$GITHUB_STEP_SUMMARY
        code=0
        "$GITHUB_ACTION_PATH/scripts/ci-run" "${args[@]}" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        if [[ -e $RALPH_REPORT ]]; then echo "report=$RALPH_REPORT" >>"$GITHUB_OUTPUT"; fi
        if ((code != 2)); then exit "$code"; fi
        echo "::warning::ralph stopped at a limit. The next run carries on"
    - name: Save the state
      if: always()
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/ralph-kept
        key: ralph-${{ inputs.state-key }}/${{ github.run_id }}-${{ github.run_attempt }}
