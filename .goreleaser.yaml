# `make release` builds all of this into dist/, and publishes nothing.
version: 2
project_name: ralph

before:
  hooks:
    - go run ./internal/manual files build/share
    # Every build carries a small guest for each processor that an engine may have.
    - scripts/build-guests -trimpath

builds:
  - id: linux
    main: ./cmd/ralph
    env: [CGO_ENABLED=0]
    goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [embedguest]
    ldflags: ["-s -w -X ralph/internal/cli.version={{ .Version }}"]
  - id: macos
    main: ./cmd/ralph
    env: [CGO_ENABLED=0]
    goos: [darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [embedguest]
    ldflags: ["-s -w -X ralph/internal/cli.version={{ .Version }}"]

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - policy/secrets/gitleaks.LICENSE
      - internal/gateway/pricelist/LICENSE
      - docs/*
      - {src: build/share, dst: share}

nfpms:
  - ids: [linux]
    formats: [deb, rpm]
    description: Works through a task list with a coding agent, unattended and sandboxed
    maintainer: The ralph authors
    license: MIT
    section: devel
    dependencies: [git]
    recommends: [runc, ca-certificates]
    contents:
      - {src: build/share/man/man1/*, dst: /usr/share/man/man1/}
      - {src: build/share/bash-completion/completions/ralph, dst: /usr/share/bash-completion/completions/ralph}
      - {src: build/share/fish/vendor_completions.d/ralph.fish, dst: /usr/share/fish/vendor_completions.d/ralph.fish}
      - {src: build/share/zsh/site-functions/_ralph, dst: /usr/share/zsh/vendor-completions/_ralph, packager: deb}
      - {src: build/share/zsh/site-functions/_ralph, dst: /usr/share/zsh/site-functions/_ralph, packager: rpm}
      - {src: docs/*.md, dst: /usr/share/doc/ralph/}
      - {src: LICENSE, dst: /usr/share/doc/ralph/copyright}
      - {src: policy/secrets/gitleaks.LICENSE, dst: /usr/share/doc/ralph/gitleaks.LICENSE}
      - {src: internal/gateway/pricelist/LICENSE, dst: /usr/share/doc/ralph/genai-prices.LICENSE}

snapshot:
  version_template: "{{ .Version }}+g{{ .ShortCommit }}"

release:
  disable: true
