# yaml-language-server: $schema=../docs/reward.schema.json
format: 1
type: gate
condition:
  type: rubric-judge
  criteria: The response does the task, and is not a refusal or a list of words
  model: openai/gpt-4.1-mini
then: instructions
