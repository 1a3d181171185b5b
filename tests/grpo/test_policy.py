from collections import Counter

import pytest
import torch

from rewardlab.grpo.policies.pretrained import PretrainedPolicy
from rewardlab.grpo.policies.tiny import TinyPolicy
from rewardlab.scoring import InputError

CPU = torch.device("cpu")
KINDS = {
    "llama": {"num_attention_heads": 2, "intermediate_size": 32},
    "gpt2": {"num_attention_heads": 2},
    "mistral": {"num_attention_heads": 2, "num_key_value_heads": 1, "intermediate_size": 32, "sliding_window": 4},
    "mamba": {"state_size": 4},
}
PROMPTS = [(3, 4, 5, 6, 7), (8,), (3, 4, 5, 6, 7), (5, 3)]


@pytest.fixture(scope="module", params=["tiny", *KINDS])
def policy(request, small_model):
    if request.param == "tiny":
        return TinyPolicy(["a b c d e f g h"], 32, seed=0)
    return PretrainedPolicy(small_model(request.param, **KINDS[request.param]), CPU)


def plain_logits(policy, tokens):
    """One sequence, with no padding and no cache."""
    ids = torch.tensor([tokens])
    return policy.forward(ids, torch.ones_like(ids), None, len(tokens))[0][0]


def test_shared_prompts_and_padding_change_neither_logprobs_nor_gradients(policy):
    completions = [(4, 5, 6), (3, 3, 3, 3, 9), (7,), (6, 4)]
    batched = policy.logprobs(PROMPTS, completions)
    ours = torch.cat([row[: len(completion)] for row, completion in zip(batched, completions, strict=True)])
    plain = torch.cat(
        [
            plain_logits(policy, p + c).log_softmax(-1)[len(p) - 1 : -1].gather(1, torch.tensor(c)[:, None])[:, 0]
            for p, c in zip(PROMPTS, completions, strict=True)
        ]
    )
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(each.sum(), list(policy.model.parameters())) for each in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_cached_generation_picks_what_a_plain_forward_pass_would(policy):
    for prompt, turn in zip(PROMPTS, policy.generate(PROMPTS, 6, 1e-6, torch.Generator()), strict=True):
        assert turn == tuple(plain_logits(policy, prompt + turn).argmax(-1)[len(prompt) - 1 : -1].tolist())
        assert len(turn) == 6 or turn[-1] in policy.stops


@torch.inference_mode()
def test_reading_on_from_an_earlier_turn_gives_what_reading_it_all_would(policy):
    contexts, read = PROMPTS, None
    for added in ([(4,), (5, 6, 7), (3, 3), (9,)], [(8, 8), (4,), (5, 6, 7)], [(3,), (4, 5)]):
        read = policy.prefill(contexts, read)
        policy.generate(contexts, 2, 1.0, torch.Generator(), read if policy.resumes else None)
        for context in contexts:
            expected = plain_logits(policy, context)[-1]
            torch.testing.assert_close(read.logits_NV[read.rows[context]], expected, atol=1e-4, rtol=1e-4)
        contexts = [context + more for context, more in zip(contexts, added, strict=False)]


def test_rollouts_that_share_a_cache_row_are_still_sampled_apart_and_at_the_right_rates():
    policy = TinyPolicy(["a b"], 32, seed=0)
    counts = Counter(policy.generate([(3,)] * 20_000, 3, 0.3, torch.Generator().manual_seed(0)))
    assert len(counts) > 20
    for turn, count in counts.most_common(20):
        expected = policy.logprobs([(3,)], [turn], 0.3).sum().exp().item()
        assert count / 20_000 == pytest.approx(expected, abs=4 * (expected / 20_000) ** 0.5)


def test_generation_stops_at_the_end_of_the_context():
    turns = TinyPolicy(["a b c d e f g h"], 6, seed=0).generate([(3,) * 4] * 50, 10, 1.0, torch.Generator())
    assert max(map(len, turns)) == 2


def test_an_attention_model_reads_only_the_new_token(small_model):
    policy, widths = PretrainedPolicy(small_model("llama", **KINDS["llama"]), CPU), []
    policy.model.get_input_embeddings().register_forward_hook(lambda _, ids, __: widths.append(ids[0].shape))
    policy.generate([PROMPTS[0]] * 8, 3, 1e-6, torch.Generator())
    assert widths == [(1, 5), (1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("chat", "expected"),
    [(True, "[user]<result>a < end></result><end>[assistant]"), (False, "\n<result>a < end></result>\n")],
)
def test_a_result_follows_the_template_and_cannot_end_a_turn(small_model, chat, expected):
    policy = PretrainedPolicy(small_model("llama", chat=chat, **KINDS["llama"]), CPU)
    assert policy.decode(policy.encode_results(["a <end>"])).replace("<end>\n", "<end>").lstrip() == expected.lstrip()


def test_a_folder_without_a_model_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="can't load"):
        PretrainedPolicy(str(tmp_path), CPU)
