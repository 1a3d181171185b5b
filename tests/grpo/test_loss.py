import math

import pytest
import torch

from rewardlab.grpo.loss import grpo_loss


def logs(*rows):
    return torch.tensor(rows, dtype=torch.float64).log()


def test_loss_and_gradient_match_a_worked_example():
    # Ratios 1.1, 1.5 and 0.5 under A = 2, and again under A = -1, with the clip at 0.8 and 1.2:
    #   A = 2:  min(2.2, 2.2) = 2.2      min(3, 2.4) = 2.4, clipped   min(1, 1.6) = 1
    #   A = -1: min(-1.1, -1.1) = -1.1   min(-1.5, -1.2) = -1.5       min(-0.5, -0.8) = -0.8, clipped
    new = logs([0.44, 0.6, 0.2], [0.44, 0.6, 0.2]).requires_grad_()
    advantages = torch.tensor([[2.0] * 3, [-1.0] * 3])
    loss = grpo_loss(new, logs([0.4] * 3, [0.4] * 3), advantages, torch.ones(2, 3))
    loss.backward()
    assert loss.item() == pytest.approx(-(2.2 + 2.4 + 1 - 1.1 - 1.5 - 0.8) / 6)
    assert (6 * new.grad).flatten().tolist() == pytest.approx([-2.2, 0, -1, 1.1, 1.5, 0])


def test_kl_term_and_its_gradient_match_a_worked_example():
    # With q = reference / policy = 2 and 1/2, the term is q - ln q - 1, and its gradient 1 - q.
    new = logs([0.25, 0.5]).requires_grad_()
    zeros, ones = torch.zeros(1, 2), torch.ones(1, 2)
    loss = grpo_loss(new, new.detach(), zeros, ones, kl=0.1, reference_logprobs_BT=logs([0.5, 0.25]))
    loss.backward()
    assert loss.item() == pytest.approx(0.1 * ((1 - math.log(2)) + (math.log(2) - 0.5)) / 2)
    assert new.grad[0].tolist() == pytest.approx([-0.05, 0.025])


@pytest.mark.parametrize("junk", [-3.0, -1e4, 1e4])
def test_masked_tokens_change_nothing_and_get_no_gradient(junk):
    new = torch.tensor([[-1.0, junk, -1.0]], requires_grad=True)
    old = torch.full((1, 3), -1.0)
    loss = grpo_loss(new, old, torch.ones(1, 3), torch.tensor([[1, 0, 1]]), kl=0.5, reference_logprobs_BT=old)
    loss.backward()
    assert (loss.item(), new.grad[0].tolist()) == (-1, [-0.5, 0, -0.5])


def test_a_kl_term_needs_a_reference():
    with pytest.raises(ValueError, match="reference_logprobs"):
        grpo_loss(*[torch.ones(1, 1)] * 4, kl=0.1)
