# The release archives. docs/install.md says how to build them.
version: 2
project_name: wick

builds:
  - main: ./cmd/infer
    binary: infer
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -X main.version=v{{ .Version }}"] # with the "v", as Go writes a module's version
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - wrap_in_directory: true
    files: [README.md, LICENSE, licenses, docs, weights/opticks]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt

# Nothing is uploaded, so a release can be made in any clone, wherever its origin is.
release:
  disable: true
