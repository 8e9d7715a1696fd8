agent:
  fallback: {backend: claude}
  escalate: {model: large}
  backend: command
  model: small
  command: [./agent, --turns, 3]
  timeout: 1h30m
  idle_timeout: 1m
  prices:
    small: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25}
    v1.5: {input: 2, output: 8}
sandbox:
  engine: runc
  image: debian:12
  mounts: [/data, "~/models:/models:rw", "fixtures:/fixtures:ro"]
  env: [TZ, MODE=test]
  setup_env: [NPM_TOKEN]
  copy: [./.env.test]
  forward: [5432]
  runtime: crun
  kubernetes:
    context: staging
    namespace: agents
    node_selector: {example.test/pool: agents}
    tolerations: [agents]
    pull_secrets: [registry]
    storage_class: fast
    storage_size: 20g
    request_percent: 50
safety:
  level: strict
  allow_hosts: ["*.example.test"]
  allow_commands: [curl]
  allow_paths: [.github/**]
  memory: 8g
  cpus: 1.5
  pids: 512
  disk: 512MiB
setup: [npm ci]
gates:
  - npm test
  - {name: lint, cmd: npm run lint, timeout: 2m, when: package.json, fatal: false}
limits:
  max_iterations: 10
  attempts_per_task: 2
  calls_per_hour: 20
  budget_usd: 2.5
  max_duration: 8h
  retry_delay: 10ms
  no_progress_threshold: 4
  same_error_threshold: 6
git:
  base_branch: develop
  remote: upstream
pr: {forge: gitea, draft: true, title_template: "{branch}: {priority_item}"}
autopilot:
  enabled: false
  reports_dir: ./daily
  report_patterns: ["*.md"]
  branch_prefix: auto/
  create_pr: false
  analysis: {provider: openai, model: small, recent_days: 0}
  prd: {mode: interactive, output_dir: ./docs, auto_commit: false}
  tasks: {output: plan.json, min_count: 2, max_count: 3, auto_commit: false}
  memory: {progress: auto.log, archive: ./old}
hooks:
  session_init: ./hooks/start
  iteration: ./hooks/step
  stop: ./hooks/stop
notify:
  webhook: https://hooks.example.test/topic
roles: {review: {backend: claude, model: opus}}
verify: {tests: true, review: false}
services:
  web: {start: npm start, port: 3000, health: /}
  db: {start: ./db, timeout: 1s}
skills: [{match: "*.tsx", file: docs/ui.md}]
ui: {agent_browser: {enabled: true}}
