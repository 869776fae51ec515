version: "2"

run:
  build-tags: [all]
  tests: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose # an unclosed reply leaks its connection
    - durationcheck # a duration times a duration
    - errorlint # == and type assertions miss wrapped errors
    - gocheckcompilerdirectives # a mistyped go:embed or go:build is silently ignored
    - misspell
    - nilerr # checking an error, then reporting success
    - nilnesserr # returning a different error from the one checked
    - nolintlint # an exception names its linter and its reason
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        # Deferred as a safety net, it fails after every commit.
        - (github.com/jackc/pgx/v5.Tx).Rollback
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: time-equal
        - name: var-naming
        - name: waitgroup-by-value
  exclusions:
    # Unchecked Close, Flush, Remove and printing. Check them by hand where data is at stake.
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
