"""The flags that name a judge, shared by every command that can ask one."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from rewardlab.rewards.extras import require

if TYPE_CHECKING:
    from rewardlab.judges.settings import JudgeSettings


def _option(flag: str, metavar: str | None, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help, rich_help_panel="Judge", show_default=False)


JudgeModel = Annotated[
    str | None,
    _option("--judge-model", "MODEL", "Ask this model about what the rules leave undecided: PROVIDER/NAME or hf:NAME."),
]
ApiBase = Annotated[str | None, _option("--api-base", "URL", "The model's server, as in http://localhost:8000/v1.")]
ApiKeyEnv = Annotated[
    str | None, _option("--api-key-env", "NAME", "The variable that holds the key, if not the provider's usual one.")
]
RubricText = Annotated[
    list[str] | None,
    _option("--rubric", "TEXT", "Add a rubric judge. Repeat for each criterion, which may start '2: ' or 'veto: '."),
]
RubricFile = Annotated[Path | None, _option("--rubric-file", "FILE", "Criteria, one a line or as JSON.")]
TurnQuestion = Annotated[
    str | None, _option("--turn-question", "TEXT", "Add a judge that asks this yes-or-no question of every turn.")
]
TurnQuestionFile = Annotated[Path | None, _option("--turn-question-file", "FILE", "The same, from a file.")]
ReasoningEffort = Annotated[
    str | None, _option("--reasoning-effort", "LEVEL", "For a reasoning model: low, medium or high.")
]
Soft = Annotated[bool, _option("--soft", None, "Pay the probability of yes, where the model gives one.")]
MaxTokens = Annotated[int | None, _option("--judge-max-tokens", "N", "The longest reply that the judge may write.")]
Concurrency = Annotated[int | None, _option("--concurrency", "N", "Requests in flight. The default is 64.")]
RequestsPerMinute = Annotated[float | None, _option("--requests-per-minute", "N", "A rate limit.")]
Timeout = Annotated[float | None, _option("--judge-timeout", "SECONDS", "For one request. The default is 120.")]
Retries = Annotated[int | None, _option("--judge-retries", "N", "For one verdict. The default is 3.")]
MaxCost = Annotated[float | None, _option("--max-cost", "DOLLARS", "Stop before spending more than this.")]
Price = Annotated[
    str | None, _option("--price", "IN,OUT", "US dollars a million tokens, for a model with no listed price.")
]
Cache = Annotated[
    Path | None, _option("--cache", "FILE", "Where verdicts are kept. The default is in ~/.cache/rewardlab.")
]
NoCache = Annotated[bool, _option("--no-cache", None, "Neither read nor keep verdicts.")]
DryRun = Annotated[bool, _option("--dry-run", None, "Print the calls and their estimated cost, and send nothing.")]

_FLAGS = {"model": "--judge-model", "max_tokens": "--judge-max-tokens"}
_FLAGS |= {"timeout": "--judge-timeout", "retries": "--judge-retries"}


def judge_settings(
    judge_model: str | None = None,
    api_base: str | None = None,
    *,
    api_key_env: str | None = None,
    rubric: list[str] | str | None = None,
    rubric_file: Path | None = None,
    turn_question: str | None = None,
    turn_question_file: Path | None = None,
    reasoning_effort: str | None = None,
    soft: bool = False,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    requests_per_minute: float | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    max_cost: float | None = None,
    price: str | None = None,
    cache: Path | None = None,
    no_cache: bool = False,
) -> "JudgeSettings | None":
    """None when no judge is named. Flags that don't fit raise `BadParameter`."""
    if turn_question is not None and turn_question_file is not None:
        raise BadParameter("give --turn-question or --turn-question-file, not both")
    if cache is not None and no_cache:
        raise BadParameter("give --cache or --no-cache, not both")
    criteria = [rubric] if isinstance(rubric, str) else list(rubric or ())
    criteria += [] if rubric_file is None else [_read(rubric_file, "--rubric-file")]
    if turn_question_file is not None:
        turn_question = _read(turn_question_file, "--turn-question-file")
    for flag, text in [*(("--rubric", text) for text in criteria), ("--turn-question", turn_question or "")]:
        if text and os.path.isfile(text):  # noqa: PTH113  # Path.is_file raises on a long text
            raise BadParameter(f"{flag} takes the text itself. For a file, write {flag}-file {text}")
    settings = {
        "rubric": "\n".join(criteria) if criteria else None,
        "turn_question": turn_question,
        "api_base": api_base,
        "api_key_env": api_key_env,
        "reasoning_effort": reasoning_effort,
        "soft": soft or None,
        "max_tokens": max_tokens,
        "concurrency": concurrency,
        "requests_per_minute": requests_per_minute,
        "timeout": timeout,
        "retries": retries,
        "max_cost": max_cost,
        "price": None if price is None else _read_price(price),
        "cache": cache,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    if judge_model is None:
        if given:
            raise BadParameter(f"{_flag(next(iter(given)))} needs a judge: add --judge-model MODEL")
        return None
    if judge_model.startswith("hf:"):
        # Behind the rules, the model is first loaded for an undecided row, which may come hours into a run.
        for module in ("torch", "transformers"):
            if find_spec(module) is None:
                require(module, extra="train")
    return _validated(
        {**given, "model": judge_model, "cache": None if no_cache else (cache or default_cache()).absolute()}
    )


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rewardlab", "verdicts.sqlite")


def _validated(settings: dict[str, Any]) -> "JudgeSettings":
    from pydantic import ValidationError

    from rewardlab.judges.settings import JudgeSettings

    try:
        return JudgeSettings(**settings)
    except ValidationError as error:
        fault = error.errors()[0]
        field = str(fault["loc"][0]) if fault["loc"] else ""
        flag = _flag({"criteria": "rubric", "question": "turn_question"}.get(field, field)) if field else None
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] in ("too_short", "string_pattern_mismatch"):
            message = "it is empty"
        message = message.replace("price=(INPUT, OUTPUT)", "--price IN,OUT")
        for name in ("max_cost", "api_base", "api_key_env", "reasoning_effort"):
            message = message.replace(name, _flag(name))
        raise BadParameter(message, param_hint=flag) from None


def _flag(setting: str) -> str:
    return _FLAGS.get(setting, "--" + setting.replace("_", "-"))


def _read(path: Path, flag: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise BadParameter(f"can't read {path}: {error.strerror}", param_hint=flag) from None
    except UnicodeDecodeError:
        raise BadParameter(f"{path} is not UTF-8 text", param_hint=flag) from None


def _read_price(text: str) -> tuple[float, float]:
    try:
        sent, written = map(float, text.split(","))
    except ValueError:
        raise BadParameter(
            "give US dollars a million tokens in and out, as in 0.15,0.60", param_hint="--price"
        ) from None
    return sent, written
