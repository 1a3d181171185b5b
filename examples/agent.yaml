# yaml-language-server: $schema=../docs/reward.schema.json
format: 1
type: rubric
parts:
  answer: exact-match # the outcome
  found: {type: result-contains-reference, weight: 0.3} # paid to the turn whose search found it
