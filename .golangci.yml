version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, modernize, nolintlint, revive, unconvert]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      ignore-rules: [analyses]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The generators import instruction names with a dot, so that they read like the assembly they write.
      - path: asmgen/
        text: dot.imports
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/wick/wick]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
