"""The charts' figures: means over the steps, and how the values are spread."""

import math
from typing import Any

import numpy as np

from rewardlab.analysis.viewing.index import STATUSES, UNLABELLED
from rewardlab.analysis.viewing.selection import Selection
from rewardlab.analysis.viewing.storage import Array

_POINTS, _LINES, _BARS, _ROWS = 200, 8, 24, 50


def numbers(values: Array) -> list[float | None]:
    """As JSON can hold them."""
    return [value if math.isfinite(value) else None for value in values.tolist()]


class _Cells:
    """Means by cell. A cell's rollouts mostly come in stretches, and summing a stretch is many times quicker."""

    def __init__(self, cells: Array, count: int) -> None:
        self._starts = _starts(cells)
        self._cells, self._count = cells[self._starts], count
        self._sizes = np.bincount(self._cells, np.diff(self._starts, append=len(cells)), count)

    def _sums(self, values: Array) -> Array:
        return np.bincount(self._cells, np.add.reduceat(values, self._starts, dtype=float), self._count)

    def means(self, values: Array) -> Array:
        """Of the values that are not NaN."""
        sums, sizes = self._sums(values), self._sizes
        if np.isnan(sums).any():
            sums, sizes = self._sums(np.where(lacks := np.isnan(values), 0, values)), sizes - self._sums(lacks)
        with np.errstate(invalid="ignore"):
            means: Array = sums / sizes
        return means


def _starts(keys: Array) -> Array:
    return np.flatnonzero(np.concatenate([[len(keys) > 0], keys[1:] != keys[:-1]]))


class _Points:
    """Each rollout's place on the x-axis. Where the steps are too many, a point covers several."""

    def __init__(self, steps: Array, kept: Array) -> None:
        steps = np.where(kept & ~np.isnan(steps), steps, math.inf)  # past the last point
        starts = _starts(steps)
        distinct = np.setdiff1d(steps[starts], [math.inf])
        width = max(math.ceil(len(distinct) / _POINTS), 1)
        self.first = distinct[::width]
        self.last = distinct[np.minimum(np.arange(1, len(self.first) + 1) * width, len(distinct)) - 1]
        self._size = len(self.first) + 1
        self._points = np.repeat(np.searchsorted(self.last, steps[starts]), np.diff(starts, append=len(steps)))
        self._cells = _Cells(self._points, self._size)

    def means(self, values: Array, rows: Array | None = None) -> Array:
        """`rows` says whose values they are, if not all's."""
        is_all = rows is None or len(rows) == len(self._points)
        return (self._cells if is_all else _Cells(self._points[rows], self._size)).means(values)[:-1]

    def means_by(self, values: Array, lines: Array, count: int) -> Array:
        means = _Cells(self._points + lines * self._size, count * self._size).means(values)
        return means.reshape(count, self._size)[:, :-1]


def curves(selection: Selection) -> dict[str, Any] | None:
    """They are of the chosen run and domain. The other filters make one more line: the share that passes them."""
    table, query, index = selection.table, selection.query, selection.index
    points = _Points(table["step"], selection.in_scope)
    if len(points.first) < 2:
        return None
    shares = {"right": np.where(selection.labels == UNLABELLED, math.nan, selection.labels)}
    if selection.passes is not None:
        shares["match the filters"] = selection.passes
    troubles = {status: table["status"] == STATUSES.index(status) for status in ("undecided", "failed")}
    shares |= {name: found for name, found in (troubles | {"truncated": table["truncated"]}).items() if found.any()}
    parts = sorted(index.parts.items(), key=lambda part: part[0].count("/"))
    charts = {
        f"Mean {query.part or 'reward'}": _by_domain_or_run(selection, points, selection.values),
        "Mean of each part": {name: points.means(part["value"], part["row"]) for name, part in parts[: 3 * _LINES]},
        "Share of rollouts": {name: points.means(found) for name, found in shares.items()},
        "Characters in a reply": _by_domain_or_run(selection, points, table["length"]),
    }
    shown = []
    for title, lines in charts.items():
        drawn = [{"name": name, "values": numbers(line)} for name, line in lines.items() if np.isfinite(line).any()]
        if drawn:
            shown.append({"title": title, "lines": drawn[: _LINES + 1], "is_share": title == "Share of rollouts"})
    return {"first": points.first.tolist(), "last": points.last.tolist(), "charts": shown}


def _by_domain_or_run(selection: Selection, points: _Points, values: Array) -> dict[str, Array]:
    """The whole, and a line for each of the largest."""
    if len(selection.run_names) > 1 and selection.query.run is None:
        keys, names = selection.runs, selection.run_names
    else:
        keys, names = selection.table["domain"], dict(enumerate(selection.index.domains))
    sizes = np.bincount(keys[selection.in_scope])
    largest = sorted(key for key in np.argsort(-sizes, kind="stable")[:_LINES].tolist() if sizes[key])
    lines = {"all": points.means(values)}
    if len(largest) > 1:
        places = np.full(keys.max() + 1, len(largest))
        places[largest] = np.arange(len(largest))
        means = points.means_by(values, places[keys], len(largest) + 1)
        lines |= {names[key] + " " * (names[key] == "all"): line for key, line in zip(largest, means, strict=False)}
    return lines


def histogram(selection: Selection) -> dict[str, Any] | None:
    """The values at the chosen steps. Each bar has its least and greatest value, its count, and how many match."""
    kept = selection.in_steps & ~np.isnan(selection.values)
    if not len(values := selection.values[kept]):
        return None
    low, high = float(values.min()), float(values.max())
    bars = np.minimum((values / 2 - low / 2) / ((high / 2 - low / 2) or 1) * _BARS, _BARS - 1).astype(int)
    least, greatest = np.full(_BARS, math.inf), np.full(_BARS, -math.inf)
    np.minimum.at(least, bars, values)
    np.maximum.at(greatest, bars, values)
    counts, matching = (np.bincount(among, minlength=_BARS) for among in (bars, bars[selection.matches[kept]]))
    return {
        "title": f"Rollouts by {selection.query.part or 'reward'}",
        "low": low,
        "high": high,
        "bars": list(zip(numbers(least), numbers(greatest), counts.tolist(), matching.tolist(), strict=True)),
    }


def means(selection: Selection) -> list[dict[str, Any]]:
    """What takes the curves' place where there are no steps: the mean of each run, domain and part."""
    index, query = selection.index, selection.query
    kept = selection.live & ~np.isnan(selection.values)
    charts = []
    for kind, keys, names in (
        ("run", selection.runs, selection.run_names),
        ("domain", selection.table["domain"], dict(enumerate(index.domains))),
    ):
        counts, sums = (np.bincount(keys[kept], weights) for weights in (None, selection.values[kept]))
        rows = [_mean(names[key], sums[key], counts[key]) for key in np.flatnonzero(counts)[:_ROWS].tolist()]
        charts.append({"title": f"Mean {query.part or 'reward'} by {kind}", "filter": kind, "rows": rows})
        kept = kept & selection.in_run
    of_parts = ((name, part["value"][selection.in_scope[part["row"]]]) for name, part in sorted(index.parts.items()))
    rows = [_mean(name, np.nansum(values), count) for name, values in of_parts if (count := np.isfinite(values).sum())]
    charts.append({"title": "Mean of each part", "filter": "part", "rows": rows})
    return [chart for chart in charts if len(chart["rows"]) > 1]


def _mean(name: str, total: float, count: int) -> tuple[str, float | None, int]:
    return name, float(total / count) if math.isfinite(total) else None, int(count)
