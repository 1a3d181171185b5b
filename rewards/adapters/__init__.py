"""Turn a reward into the function that a trainer expects, and a trainer's function into a reward.

Adapters pickle, and every `for_...` function takes these options:

- `name`: the name in the trainer's logs. By default, the reward's.
- `tags`: a `Tags`, with the tags or the model family that mark reasoning, calls and results.
- `max_failure_rate`: raise `TooManyFailures` once more than this share of the last 1,000 scores have failed. The
  default is 0.5. It applies from the 20th score, and 1 never raises.
- `record`: a folder in which to save each rollout with its score.
- `watch`: whether to warn of a hack while it happens, which all but `for_inspect` do by default. `"metrics"` also
  gives the watch's figures to trainers that store them with every rollout: verl, slime and OpenRLHF.
"""

from typing import TYPE_CHECKING

from rewardlab.parsers.lazy import lazy_exports
from rewardlab.rewards.adapters.adapter import Unscored
from rewardlab.rewards.adapters.areal import for_areal
from rewardlab.rewards.adapters.foreign import from_trl, from_verl
from rewardlab.rewards.adapters.inspect_ai import for_inspect
from rewardlab.rewards.adapters.openrlhf import for_openrlhf
from rewardlab.rewards.adapters.slime import for_slime
from rewardlab.rewards.adapters.swift import for_swift
from rewardlab.rewards.adapters.trl import for_trl
from rewardlab.rewards.adapters.verifiers import for_verifiers
from rewardlab.rewards.adapters.verl import for_verl

if TYPE_CHECKING:
    from rewardlab.rewards.adapters.trl_trainer import PerTurnGRPOTrainer as PerTurnGRPOTrainer
else:
    __getattr__, __dir__ = lazy_exports(__name__, {"trl_trainer": ["PerTurnGRPOTrainer"]})

# PerTurnGRPOTrainer is public too, but listing it would make `import *` need TRL.
__all__ = [
    "Unscored",
    "for_areal",
    "for_inspect",
    "for_openrlhf",
    "for_slime",
    "for_swift",
    "for_trl",
    "for_verifiers",
    "for_verl",
    "from_trl",
    "from_verl",
]
