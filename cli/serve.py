"""`rewardlab serve`."""

from typing import Annotated

from typer import Option

from rewardlab.cli import judge_flags, options
from rewardlab.cli.terminal import tell
from rewardlab.rewards.failures import DEFAULT_MAX_FAILURE_RATE
from rewardlab.scoring.server import Limits, serve

_USUAL = Limits()


def command(
    reward: options.Rewards = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but a loopback address needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None, Option(metavar="TEXT", help="What clients must send. Prefer $REWARDLAB_TOKEN, which ps can't show.")
    ] = None,
    max_bytes: Annotated[int, Option(min=1, metavar="N", help="A larger request gets 413.")] = _USUAL.max_bytes,
    max_batch: Annotated[int, Option(min=1, metavar="N", help="More rollouts at once get 413.")] = _USUAL.max_batch,
    max_queue: Annotated[int, Option(min=1, metavar="N", help="More requests at once get 429.")] = _USUAL.max_queue,
    max_failure_rate: Annotated[
        float, Option(min=0, max=1, metavar="SHARE", help="Stop OpenRLHF once more of its latest scores fail.")
    ] = DEFAULT_MAX_FAILURE_RATE,
    trust_results: options.TrustResults = False,
    reasoning_tag: options.ReasoningTags = None,
    call_tag: options.CallTags = None,
    result_tag: options.ResultTags = None,
    judge_model: judge_flags.JudgeModel = None,
    api_base: judge_flags.ApiBase = None,
    api_key_env: judge_flags.ApiKeyEnv = None,
    rubric: judge_flags.RubricText = None,
    rubric_file: judge_flags.RubricFile = None,
    turn_question: judge_flags.TurnQuestion = None,
    turn_question_file: judge_flags.TurnQuestionFile = None,
    reasoning_effort: judge_flags.ReasoningEffort = None,
    soft: judge_flags.Soft = False,
    max_tokens: judge_flags.MaxTokens = None,
    concurrency: judge_flags.Concurrency = None,
    requests_per_minute: judge_flags.RequestsPerMinute = None,
    timeout: judge_flags.Timeout = None,
    retries: judge_flags.Retries = None,
    max_cost: judge_flags.MaxCost = None,
    price: judge_flags.Price = None,
    cache: judge_flags.Cache = None,
    no_cache: judge_flags.NoCache = False,
) -> None:
    """Serve a reward over HTTP, for RemoteReward and OpenRLHF. SIGTERM lets the requests in progress finish."""
    judge = judge_flags.judge_settings(
        judge_model,
        api_base,
        api_key_env=api_key_env,
        rubric=rubric,
        rubric_file=rubric_file,
        turn_question=turn_question,
        turn_question_file=turn_question_file,
        reasoning_effort=reasoning_effort,
        soft=soft,
        max_tokens=max_tokens,
        concurrency=concurrency,
        requests_per_minute=requests_per_minute,
        timeout=timeout,
        retries=retries,
        max_cost=max_cost,
        price=price,
        cache=cache,
        no_cache=no_cache,
    )
    limits = Limits(max_bytes=max_bytes, max_batch=max_batch, max_queue=max_queue)
    stated = f"{max_bytes:,} bytes and {max_batch:,} rollouts a request, {max_queue:,} requests at once"
    serve(
        options.spec_from(reward, judge),
        host=host,
        port=port,
        token=token,
        limits=limits,
        tags=options.tags_from(trust_results, reasoning_tag, call_tag, result_tag),
        max_failure_rate=max_failure_rate,
        on_start=lambda url: tell(f"Serving on {url} (up to {stated})"),
    )
