# yaml-language-server: $schema=../docs/reward.schema.json
format: 1
type: rubric
parts:
  correct: {type: fallback, rules: math, judge: symbolic-math} # sympy gets only what the rules can't decide
  overlong: {type: soft-overlong, max_tokens: 4096, buffer: 512} # your trainer's limit
  repetition: {type: repetition, weight: 0} # recorded, and not paid
