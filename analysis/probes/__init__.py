"""Rewrite rollouts as a policy that games its reward would, and see what the reward makes of them."""
