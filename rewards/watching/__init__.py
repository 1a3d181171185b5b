"""Watch a run for the signs of a hack, with no labels. Adapters and the audit do; this is for a loop of your own."""

from rewardlab.rewards.watching.alarm import Alarm
from rewardlab.rewards.watching.watch import Watch

__all__ = ["Alarm", "Watch"]
