version: "2"

run:
  build-tags: [minicore_disabled, interop, soak, image]
  timeout: 45m # in CI it gets only the time that the tests leave idle

linters:
  default: standard
  disable: [govet] # make lint runs go vet itself
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        drivers:
          files: ["**/internal/mirror/**", "**/internal/check/**", "**/cmd/**", "!**/internal/mirror/backends.go", "!$test"]
          deny:
            - {pkg: github.com/tailrace-cdc/tailrace/source/postgres, desc: reach a database through internal/mirror/driver}
            - {pkg: github.com/tailrace-cdc/tailrace/source/mysql, desc: reach a database through internal/mirror/driver}
            - {pkg: github.com/tailrace-cdc/tailrace/source/debezium, desc: reach a source through internal/mirror/driver}
            - {pkg: github.com/tailrace-cdc/tailrace/sink/warehouse, desc: reach a target through internal/mirror/driver}
            - {pkg: github.com/tailrace-cdc/tailrace/sink/iceberg, desc: reach a target through internal/mirror/driver}
        sources:
          files: ["${base-path}/source/**", "!$test"]
          deny:
            - {pkg: github.com/tailrace-cdc/tailrace/sink, desc: a source knows no sink}
        sinks:
          files: ["${base-path}/sink/**", "!$test"]
          deny:
            - {pkg: github.com/tailrace-cdc/tailrace/source, desc: a sink knows no source}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
