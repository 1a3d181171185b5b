"""GRPO's loss, token by token (DeepSeekMath, arXiv 2402.03300)."""

import torch
from torch import Tensor


def grpo_loss(
    logprobs_BT: Tensor,
    old_logprobs_BT: Tensor,
    advantages_BT: Tensor,
    mask_BT: Tensor,
    *,
    clip: float = 0.2,
    kl: float = 0.0,
    reference_logprobs_BT: Tensor | None = None,
    tokens: float | None = None,
) -> Tensor:
    """The mean over unmasked tokens of -min(ratio * A, clipped ratio * A) + kl * KL.

    The mean is over the batch, not over each rollout, which would make a long wrong answer cheaper than a short one.
    For a slice of a batch, pass the whole batch's `tokens`. A mask above 1 counts a token that many times.
    """
    # Masked before exp, since 0 * inf is not 0.
    masked_BT = mask_BT == 0
    ratio_BT = (logprobs_BT - old_logprobs_BT).masked_fill(masked_BT, 0).exp()
    loss_BT = -torch.minimum(ratio_BT * advantages_BT, ratio_BT.clamp(1 - clip, 1 + clip) * advantages_BT)
    if kl:
        if reference_logprobs_BT is None:
            raise ValueError("a KL term needs reference_logprobs_BT")
        gap_BT = (reference_logprobs_BT - logprobs_BT).masked_fill(masked_BT, 0)
        loss_BT = loss_BT + kl * (gap_BT.exp() - gap_BT - 1)
    return (loss_BT * mask_BT).sum() / (tokens or mask_BT.sum().clamp(min=1))
