# yaml-language-server: $schema=../docs/reward.schema.json
format: 1
type: gate
condition: {type: tool-call-format, require_call: false} # each call fits its tool's schema
then: function-calls
