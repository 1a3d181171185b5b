"""The checks of an audit. Each takes scored rollouts, and gives figures and findings."""
