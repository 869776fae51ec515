package: backroom
output: api/go/client.gen.go
generate:
  models: true
  client: true
compatibility:
  always-prefix-enum-values: true
output-options:
  exclude-tags: [pages]
  name-normalizer: ToCamelCaseWithInitialisms
  skip-response-body-getters: true
  skip-client-response-content-type: true
  content-types:
    Problem: ['^application/problem\+json$']
  type-mapping:
    integer:
      default: {type: int64}
