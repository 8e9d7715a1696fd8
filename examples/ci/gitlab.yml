# Add this job to .gitlab-ci.yml, and schedule a pipeline. See docs/ci.md.
# Set ANTHROPIC_API_KEY and GITLAB_TOKEN as masked variables.
ralph:
  # Use an image that has your project's toolchain, Go and make.
  image: golang:1.27
  # ralph starts containers, so the runner must be privileged, or a shell runner with Docker or runc.
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  timeout: 3h
  resource_group: ralph
  variables:
    GIT_DEPTH: "0"
    # PLACEHOLDER: the git address of your copy of ralph's source.
    RALPH_SOURCE: ADDRESS-OF-RALPH
    RALPH_KEPT: .ralph-kept
    RALPH_REPORT: ralph-report.html
  before_script:
    - apt-get update && apt-get install -y runc
  script:
    - source=$(mktemp -d)
    - git clone --quiet "$RALPH_SOURCE" "$source"
    - make -C "$source" build
    # The job's own token may not push, so the remote is given without it, and ralph offers GITLAB_TOKEN.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git fetch --quiet "$CI_REPOSITORY_URL" '+refs/heads/*:refs/remotes/origin/*'
    - export RALPH_BIN="$source/bin/ralph" RALPH_JOB_MINUTES=$((CI_JOB_TIMEOUT / 60))
    - '"$source/scripts/ci-run" run --create-pr --budget 20'
  allow_failure:
    exit_codes: [2]
  cache:
    key: ralph
    paths: [.ralph-kept]
    when: always
  artifacts:
    when: always
    expose_as: ralph report
    paths: [ralph-report.html]
