"""Keep rollouts and scores in a temporary file, so that any of them can be read again and none stays in memory."""

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from rewardlab.parsers.transcripts.tags import DEFAULT_TAGS
from rewardlab.rewards import Rollout, Score
from rewardlab.scoring import InputError

T = TypeVar("T")

_IN_MEMORY = 16 << 20  # bytes; a small run needs no file


class _ByPosition(Sequence[T]):
    def _at(self, position: int) -> T:
        raise NotImplementedError

    @overload
    def __getitem__(self, position: int) -> T: ...
    @overload
    def __getitem__(self, position: slice) -> list[T]: ...
    def __getitem__(self, position: int | slice) -> T | list[T]:
        chosen = range(len(self))[position]
        return [self._at(at) for at in chosen] if isinstance(chosen, range) else self._at(chosen)

    def __iter__(self) -> Iterator[T]:
        return map(self._at, range(len(self)))


class Shelf(_ByPosition[T], Generic[T]):
    """A list that only grows. Its file has no name, so not even a kill leaves it behind."""

    def __init__(self, pack: Callable[[T], Any], unpack: Callable[[Any], T]) -> None:
        self._pack, self._unpack = pack, unpack
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._ends, self._is_at_end = array("q", [0]), True
        self._unpicklable: dict[int, T] = {}
        weakref.finalize(self, _close, self._file)

    def __len__(self) -> int:
        return len(self._ends) - 1

    def append(self, item: T) -> None:
        try:
            packed = pickle.dumps(self._pack(item))
        except Exception:  # `info` may hold anything, and each object chooses its own error
            packed, self._unpicklable[len(self)] = b"", item
        try:
            if not self._is_at_end:
                self._file.seek(self._ends[-1])
                self._is_at_end = True
            self._file.write(packed)
        except OSError as error:
            raise _no_room(error) from None
        self._ends.append(self._ends[-1] + len(packed))

    def _at(self, position: int) -> T:
        if position in self._unpicklable:
            return self._unpicklable[position]
        self._is_at_end, start = False, self._ends[position]
        try:
            self._file.seek(start)  # this writes what is still buffered
        except OSError as error:
            raise _no_room(error) from None
        return self._unpack(pickle.loads(self._file.read(self._ends[position + 1] - start)))


class Chosen(_ByPosition[T], Generic[T]):
    """Some of another sequence's items, read when they are asked for."""

    def __init__(self, items: Sequence[T], positions: NDArray[np.integer[Any]]) -> None:
        self._items, self._positions = items, positions

    def __len__(self) -> int:
        return len(self._positions)

    def _at(self, position: int) -> T:
        return self._items[int(self._positions[position])]


def _close(file: Any) -> None:
    try:
        file.close()
    except OSError:  # a full disk has been reported already
        return


def _no_room(error: OSError) -> InputError:
    return InputError(
        f"the rollouts can't be kept in {tempfile.gettempdir()}: {error.strerror}. "
        "Set TMPDIR to a folder with room for a copy of the input"
    )


def rollout_shelf() -> Shelf[Rollout]:
    return Shelf(_pack_rollout, _unpack_rollout)


def score_shelf() -> Shelf[Score]:
    return Shelf(_pack_score, _unpack_score)


def _pack_rollout(rollout: Rollout) -> tuple[type[Rollout], dict[str, Any]]:
    fields = vars(rollout).copy()
    fields.pop("turns", None)
    if fields["tags"] is DEFAULT_TAGS:
        fields["tags"] = None
    return type(rollout), fields


def _unpack_rollout(packed: tuple[type[Rollout], dict[str, Any]]) -> Rollout:
    kind, fields = packed
    fields["tags"] = fields["tags"] or DEFAULT_TAGS
    return kind.model_construct(**fields)


def _pack_score(score: Score) -> tuple[Any, ...]:
    """Plain values pickle several times faster than models do."""
    parts = {name: _pack_score(part) for name, part in score.parts.items()}
    own = score.value, score.status, score.reason, score.answer, score.weight, score.usage, score.cause
    return *own, parts, [*map(_pack_score, score.turns)]


def _unpack_score(packed: tuple[Any, ...]) -> Score:
    value, status, reason, answer, weight, usage, cause, parts, turns = packed
    return Score(
        value=value,
        status=status,
        reason=reason,
        answer=answer,
        weight=weight,
        usage=usage,
        cause=cause,
        parts={name: _unpack_score(part) for name, part in parts.items()},
        turns=tuple(map(_unpack_score, turns)),
    )
