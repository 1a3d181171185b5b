# yaml-language-server: $schema=../docs/reward.schema.json
format: 1
type: rubric
parts:
  tests: {type: code-tests, seconds: 4}
  overlong: {type: soft-overlong, max_tokens: 4096, buffer: 512}
