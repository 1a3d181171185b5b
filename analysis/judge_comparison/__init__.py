"""Measure judges against labels and against each other, calibrate them, and test fitted reward models."""
