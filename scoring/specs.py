"""Name a reward in a string: `math`, `'length-budget(tokens=512)=0.2'`, `file.py:attr` or `module:attr`.

Settings are literals or the names of other rewards. They are parsed, never evaluated.
"""

import ast
import hashlib
import importlib
import inspect
import math
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from rewardlab.rewards import Reward, Rubric, reward
from rewardlab.rewards.extras import MissingExtra
from rewardlab.scoring.catalog import built_ins, find_built_in, plugins
from rewardlab.scoring.errors import InputError, describe
from rewardlab.scoring.judge_limits import share_of

if TYPE_CHECKING:
    from rewardlab.judges.settings import JudgeSettings

_SPEC = re.compile(
    r"(?P<target>[^=()]+?|.+?\.py:[\w.]+)\s*(?:\((?P<settings>.*)\))?\s*(?:=(?P<weight>[^=()]*))?", re.DOTALL
)
# What may differ between a run and its resumption, since it changes no score.
_INCIDENTAL = re.compile(
    r"\b(concurrency|requests_per_minute|max_cost|timeout|retries|cache|api_key|api_key_env)=(\w+\(.*?\)|[^,)\s]*),? ?"
    r"| at 0x[0-9a-f]+|rewardlab_user_\w+"
)
_WORDS = {"true": True, "false": False, "null": None, "none": None}


@dataclass(frozen=True)
class RewardSpec:
    """What a worker is sent in place of a reward, and loads for itself."""

    names: tuple[str | Reward, ...]
    judge: "JudgeSettings | None" = None
    workers: int = 1  # how many share the judges' limits

    @classmethod
    def of(cls, given: "RewardLike") -> "RewardSpec":
        if isinstance(given, RewardSpec):
            return given
        if isinstance(given, str | Reward):
            return cls((given,))
        if inspect.isfunction(given):
            return cls((_from_function(given),))
        names = tuple(given) if isinstance(given, Iterable) else (given,)
        for name in names:
            if not isinstance(name, str | Reward):
                kind = f"the class {name.__name__}; call it" if isinstance(name, type) else f"a {type(name).__name__}"
                raise InputError(f"a reward or its name is needed here, not {kind}")
        return cls(names)

    def load(self) -> Reward:
        terms = [(name, 1.0) if isinstance(name, Reward) else load_term(name) for name in self.names]
        loaded = None if not terms else terms[0][0] if len(terms) == 1 and terms[0][1] == 1 else summed(terms)
        if self.judge is not None:
            try:
                loaded = self.judge.apply(loaded)
            except ValueError as error:
                raise InputError(describe(error).removeprefix("ValueError: ")) from None
        if loaded is None:
            raise InputError("no reward is named. Pass --reward NAME; `rewardlab list` shows the names")
        return share_of(loaded, self.workers) if self.workers > 1 else loaded

    def shared_between(self, workers: int) -> Self:
        return replace(self, workers=workers)

    def identity(self) -> str:
        """The same for specs that give the same scores. It is a digest, because a name may hold a key."""
        spelled = [name if isinstance(name, str) else repr(name) for name in (*self.names, self.judge)]
        return hashlib.blake2b(ascii([_INCIDENTAL.sub("", text) for text in spelled]).encode()).hexdigest()[:32]

    def files(self) -> list[Path]:
        """The user's source files that the names point to."""
        places = (_split(name)[0].rpartition(":")[0] for name in self.names if isinstance(name, str))
        found = (
            place if place.endswith(".py") else getattr(sys.modules.get(place), "__file__", "") for place in places
        )
        return [Path(file).expanduser() for file in found if file]


RewardLike = RewardSpec | Reward | str | Iterable[str]


def load_reward(names: RewardLike) -> Reward:
    """Load one name, or the weighted sum of several."""
    return RewardSpec.of(names).load()


def summed(terms: list[tuple[Reward, float]]) -> Reward:
    parts: dict[str, tuple[Reward, float]] = {}
    for part, weight in terms:
        name, count = part.name, 1
        while name in parts:
            count += 1
            name = f"{part.name}-{count}"
        parts[name] = part, weight
    return Rubric(parts)


def _shown(spec: str) -> str:
    return "reward " + repr(re.sub(r"""((?:key|token)\s*=\s*)("[^"]*"|'[^']*'|[^,)]*)""", r"\1...", spec))


def _split(spec: str) -> tuple[str, str, str]:
    match = _SPEC.fullmatch(spec.strip())
    if not match:
        raise InputError(f"{_shown(spec)} can't be read. Write NAME, NAME=WEIGHT or 'NAME(setting=value)=WEIGHT'")
    return match["target"].strip(), match["settings"] or "", "1" if match["weight"] is None else match["weight"]


def load_term(spec: str) -> tuple[Reward, float]:
    target, settings, written = _split(spec)
    try:
        weight = float(written)
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        raise InputError(f"{_shown(spec)}: the weight {written!r} is not a finite number. Write it as in {target}=0.2")
    try:
        source = f"f({settings})"
        call = ast.parse(source, mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise SyntaxError
        return _build(target, call, source), weight
    except SyntaxError:
        raise InputError(f"{_shown(spec)}: write settings as name=value, with text in quotes") from None
    except InputError as error:
        raise InputError(f"{_shown(spec)}: {error}") from error.__cause__


def _build(target: str, call: ast.Call, source: str) -> Reward:
    found = find_named(target)
    is_class = isinstance(found, type) and issubclass(found, Reward)
    takes = list(inspect.signature(found.__init__).parameters.values())[1:] if is_class else []
    wants_reward = [holds_reward(parameter.annotation) for parameter in takes]
    arguments = [_value(node, source, is_reward=any(wants_reward[at : at + 1])) for at, node in enumerate(call.args)]
    settings = {}
    for keyword in call.keywords:
        name = keyword.arg or "**"
        field = found.model_fields.get(name) if is_class else None
        if is_class and field is None:
            raise InputError(f"there is no setting {name!r}. Its settings are {', '.join(found.model_fields)}")
        settings[name] = _value(keyword.value, source, is_reward=field is not None and holds_reward(field.annotation))
    if isinstance(found, Reward):
        if arguments or settings:
            raise InputError("it is built already and takes no settings. Name its class, or a function that builds it")
        return found
    if not callable(found):
        raise InputError(f"it is a {type(found).__name__}, not a reward")
    if not is_class and not arguments and not settings and _required_parameters(found):
        return _from_function(found)
    try:
        built = found(*arguments, **settings)
    except MissingExtra:
        raise
    except Exception as error:
        raise InputError(describe(error)) from None
    if not isinstance(built, Reward):
        raise InputError(f"calling it gave a {type(built).__name__}, not a reward")
    return built


def _from_function(function: Callable[..., Any]) -> Reward:
    """TRL and verl pass their arguments by name, so the names say which of them a function was written for."""
    needed = _required_parameters(function)
    if needed in (["rollout"], ["r"]):
        return reward(function)
    if "completions" in needed or "solution_str" in needed:
        from rewardlab.rewards.adapters import from_trl, from_verl

        return from_trl(function) if "completions" in needed else from_verl(function)
    raise InputError(
        f"it is a plain function of ({', '.join(needed)}). Put @reward on a function of one rollout, or wrap it with "
        "from_trl or from_verl, of rewardlab.rewards.adapters"
    )


def holds_reward(annotation: Any) -> bool:
    """Whether a setting of this type takes a reward, or several."""
    members = getattr(annotation, "__args__", None)
    if members is not None:
        return any(map(holds_reward, members))
    return isinstance(annotation, type) and issubclass(annotation, Reward)


def _required_parameters(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]


def _value(node: ast.expr, source: str, *, is_reward: bool = False) -> Any:
    if isinstance(node, ast.List | ast.Tuple):
        items = [_value(item, source, is_reward=is_reward) for item in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)
    if isinstance(node, ast.Dict) and None not in node.keys:
        pairs = zip(filter(None, node.keys), node.values, strict=True)
        return {str(_value(key, source)): _value(value, source, is_reward=is_reward) for key, value in pairs}
    try:
        literal = ast.literal_eval(node)
    except (ValueError, TypeError):
        text = ast.get_source_segment(source, node) or ""
    else:
        return load_reward(literal) if is_reward and isinstance(literal, str) else literal
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    name = re.fullmatch(r"([\w-]+)(\(.*\))?", text, re.DOTALL)
    if name and is_reward:
        return load_reward(text)
    if name and not name[2]:
        return text  # the shell has eaten the quotes of mode="boxed"
    raise InputError(f"{text} is not a literal. Put text in quotes; anything richer goes in a Python file")


def find_named(target: str) -> Any:
    place, _, attribute = target.rpartition(":")
    if target.endswith(".py"):
        raise InputError(f"say which reward of that file, as in {target}:my_reward")
    if place:
        found: Any = import_place(place)
        for step in attribute.split("."):
            if not hasattr(found, step):
                offered = [name for name, value in vars(found).items() if isinstance(value, Reward)]
                raise InputError(f"{place} has no {attribute!r}. Its rewards are: {', '.join(offered) or 'none'}")
            found = getattr(found, step)
        return found
    if kind := find_built_in(target):
        return kind
    installed = plugins()
    if target in installed:
        try:
            return installed[target].load()
        except Exception as error:
            raise InputError(f"its plugin failed to load: {describe(error)}") from error
    import difflib

    close = difflib.get_close_matches(target, [*built_ins(), *installed], n=1)
    hint = f"Did you mean {close[0]}? " if close else ""
    raise InputError(f"no reward has that name. {hint}`rewardlab list` shows the names; your own is file.py:attr")


def import_place(place: str) -> ModuleType:
    is_file = place.endswith(".py") or os.sep in place
    path = Path(place).expanduser().resolve()
    if is_file and not path.is_file():
        raise InputError(f"there is no file {place}")
    # Last, so that a file of the user's never hides a module of ours or of Python's.
    if (folder := str(path.parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        return _run_file(path) if is_file else importlib.import_module(place)
    except MissingExtra:
        raise
    except (Exception, SystemExit) as error:
        lines = [
            line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(path)
        ]
        at = f" at line {lines[-1]}" if lines else ""
        raise InputError(f"importing {place} failed{at}: {describe(error)}") from error


def _run_file(path: Path) -> ModuleType:
    source = path.read_bytes()
    name = "rewardlab_user_" + hashlib.blake2b(os.fsencode(path) + source, digest_size=6).hexdigest()
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, str(path), "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
