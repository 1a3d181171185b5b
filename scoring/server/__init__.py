"""One reward behind HTTP, and its client. Only the server needs the `serve` extra."""

from rewardlab.scoring.server.client import RemoteReward
from rewardlab.scoring.server.messages import Limits
from rewardlab.scoring.server.running import serve

__all__ = ["Limits", "RemoteReward", "serve"]
