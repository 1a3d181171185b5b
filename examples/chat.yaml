# yaml-language-server: $schema=../docs/reward.schema.json
format: 1
type: rubric
parts:
  quality:
    type: rubric-judge
    criteria_key: rubrics # each task's own criteria
    criteria: "veto: It does not claim to have done anything that it has not"
    model: openai/gpt-4.1-mini
    max_cost: 20 # US dollars
  length: {type: token-cost, per_token: 0.0002} # judges like long replies
