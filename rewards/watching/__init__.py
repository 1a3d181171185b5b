"""Watch a run for the signs of a hack, with no labels.

`notes` keeps a little of each sampled rollout, `timeline` files the notes by step, `changes` finds where a measure
moved beyond its noise, and each file of `checks` turns one kind of change into an alarm.
"""

from rewardlab.rewards.watching.alarm import Alarm, Quote
from rewardlab.rewards.watching.watch import Watch

__all__ = ["Alarm", "Quote", "Watch"]
