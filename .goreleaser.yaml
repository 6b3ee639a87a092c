version: 2
project_name: draftgate
builds:
  - main: ./cmd/draftgate
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.releaseVersion={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
archives:
  - files: [LICENSE, README.md, CHANGELOG.md, SKILL.md, "docs/*", "examples/helpdesk/*", "examples/purchasing/*"]
    format_overrides:
      - goos: windows
        formats: [zip]
changelog:
  disable: true
