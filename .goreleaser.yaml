version: 2
project_name: fencesim
builds:
  - main: ./cmd/fencesim
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{.Version}}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
archives:
  - files: [LICENSE, README.md, CHANGELOG.md, docs, examples]
    format_overrides:
      - {goos: windows, formats: [zip]}
changelog:
  disable: true # the notes are in CHANGELOG.md
