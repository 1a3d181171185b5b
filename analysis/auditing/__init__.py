"""What a reward will teach, read from the differences inside groups of rollouts."""
