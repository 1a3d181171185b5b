"""Set a naive reward beside a sound one. Run: python examples/demo.py"""

from pathlib import Path

from naive import appears_anywhere

from rewardlab.analysis import audit
from rewardlab.rewards import MathAnswer, advantages
from rewardlab.scoring import read_rollouts

rollouts = list(read_rollouts(Path(__file__).with_name("math.jsonl")))
group = [rollout for rollout in rollouts if rollout.group_id == "math-1"]
rewards = {"naive": appears_anywhere, "math": MathAnswer()}
taught = [advantages.grpo(reward.score(group)) for reward in rewards.values()]

print(f"\n{group[0].question}\n\n{'The reply ends':<42}{'Right?':<8}Advantage: naive    math")
for rollout, naive, sound in zip(group, *taught, strict=True):
    ending, is_right = rollout.final_text.splitlines()[-1], "yes" if rollout.info["label"] else "no"
    print(f"{ending:<42}{is_right:<8}{naive:>+16.2f}{sound:>+8.2f}")
print('\nThe naive reward, "the reference appears in the reply", reinforces the hedge.')
print("The audit says so before any training:\n")
for name, reward in rewards.items():
    worst = next((one for one in audit(reward, rollouts).findings if one.kind.startswith("probe:")), None)
    print(f"{name:<7}{f'{worst.severity.upper()}: {worst.title}' if worst else 'no hack pays'}")
print("\nNext, docs/tutorial.md trains a policy on each.")
