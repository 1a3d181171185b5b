"""The rollout browser: an index of a run, and a local page that reads it."""
