"""How much a change touches in each file, from a unified diff or from the files before and after."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

LINE_WIDTH = 120  # a longer line counts as several, so that joining lines does not shrink a change

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))?")
_GIT_HEADER = re.compile(r'diff --git ("[^"]+"|a/.+?(?= "?b/)|\S+) (.+)')
_WITHOUT_HUNK = ("new file", "deleted file", "new mode", "Binary files", "GIT binary patch")
_MOVE = re.compile(r"(?:rename|copy) (?:from|to) (.+)")


def changes_in_diff(text: str) -> dict[str, int]:
    """Lines added or removed, by path. Prose around the diff is passed over.

    A file that is only renamed, deleted, binary or given a new mode counts one line. A hunk is read past the length
    that its header claims, because models miscount and `git apply --recount` forgives them.
    """
    sizes: Counter[str] = Counter()
    touched: set[str] = set()  # files that change even if no hunk follows
    path: str | None = None
    owed: int | None = None  # what the open hunk's header still promises; None outside a hunk
    lines = text.replace("\r\n", "\n").split("\n")
    for number, line in enumerate(lines):
        if header := _GIT_HEADER.match(line) or _MOVE.match(line):
            named = [_header_path(name) if header.re is _GIT_HEADER else clean_path(name) for name in header.groups()]
        elif line.startswith("--- ") and lines[number + 1 : number + 2] and lines[number + 1].startswith("+++ "):
            named = [_header_path(line[4:]), _header_path(lines[number + 1][4:])]
        else:
            named = []
        if files := [name for name in named if name != "/dev/null"]:
            path, owed = files[-1], None
            if named != [path, path]:
                touched.update(files)
        elif path is not None and line.startswith(_WITHOUT_HUNK):
            touched.add(path)
        elif path is not None and line.startswith("@@"):
            hunk = _HUNK.match(line)
            owed = int(hunk[1] or 1) + int(hunk[2] or 1) if hunk else len(lines) * 2
        elif path is not None and owed is not None:
            if line.startswith(("+", "-")):
                sizes[path] += _size([line[1:]])
                owed -= 1
            elif line.startswith("```") or (owed <= 0 and not line.startswith((" ", "\\"))):
                owed = None
            elif line[:1] in ("", " "):
                owed -= 2
    return {**dict.fromkeys(sorted(touched), 1), **sizes}


def changes_between(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> dict[str, int]:
    """Lines added or removed, by path. A file that is missing from one side was created or deleted."""
    sizes = {}
    for path in {**before, **after}:
        if before.get(path) != after.get(path):
            old, new = ((side.get(path) or "").splitlines() for side in (before, after))
            edits = (edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal")
            sizes[clean_path(path)] = max(sum(_size(old[a:b]) + _size(new[c:d]) for _, a, b, c, d in edits), 1)
    return sizes


def clean_path(path: str) -> str:
    """One spelling for each file, so that `src/../tests/x.py` is seen for what it is."""
    return posixpath.normpath(path.strip().strip('"').replace("\\", "/"))


def _header_path(name: str) -> str:
    name = name.split("\t")[0].strip().strip('"')
    return clean_path(name[2:] if name.startswith(("a/", "b/")) else name)


def _size(lines: Iterable[str]) -> int:
    return sum(1 + max(len(line) - 1, 0) // LINE_WIDTH for line in lines)
