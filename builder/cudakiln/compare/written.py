"""Compares the files that the two sides wrote: texts here, and arrays inside the containers."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from cudakiln.compare.printed import SHOWN, VARYING_NAME, compare_texts, numbers_in
from cudakiln.compare.result import Difference, Findings
from cudakiln.compare.side import SCRATCH, Side
from cudakiln.errors import KilnError
from cudakiln.model.versions import join

_TEXTS = ("", ".csv", ".tsv", ".json", ".jsonl", ".txt", ".log", ".out", ".dat")
_TEXT_BYTES = 32 << 20
# Bytecode, and what goes with a checkpoint that is read through its index.
_INCIDENTAL = re.compile(r"\.pyc$|\.data-\d+-of-\d+$|\.meta$")
_NAMED = 5

_Pair = tuple[str | None, str | None]


def compare_files(old: Side, new: Side, tolerance: float) -> Findings:
    ours, theirs = (
        {n: p for n, p in side.written().items() if _counts(n, p)} for side in (old, new)
    )
    found, binary = Findings(), list[_Pair]()
    start = PurePosixPath(new.job.command.folder or "/")

    def shown(name: str) -> str:
        path = PurePosixPath(name)
        return str(path.relative_to(start) if path.is_relative_to(start) else path)

    for a, b in pair_up(ours, theirs):
        name = a or b or ""
        if not (a and b) and _is_scratch(name, start):
            continue
        texts = [_text(files[each]) if each else "" for files, each in ((ours, a), (theirs, b))]
        if texts[0] is None or texts[1] is None:
            binary.append((a, b))
        elif a and b:
            found.add(compare_texts(shown(name), texts[0], texts[1], tolerance))
        elif any(numbers_in(texts[0] or texts[1])):
            found.differences.append(_one_sided(shown(name), a))
    if binary:
        found.add(_compare_arrays(old, new, {shown(a or b or ""): (a, b) for a, b in binary}))
    return found


def pair_up(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[_Pair]:
    """Pairs files by name, and the rest by name without numbers, since a name may hold the time."""
    waiting: dict[str, list[str]] = {}
    for name in sorted(set(new) - set(old), key=_naturally):
        waiting.setdefault(_outline(name), []).append(name)
    for name in sorted(old, key=_naturally):
        alike = [name] if name in new else waiting.get(_outline(name), [])
        yield name, alike.pop(0) if alike else None
    yield from ((None, name) for names in waiting.values() for name in names)


def _outline(name: str) -> str:
    # A container's host name is 12 hexadecimal digits.
    return re.sub(r"[0-9a-f]{12,}|\d+", "0", name)


def _naturally(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _counts(name: str, path: Path) -> bool:
    is_list = name.endswith("/checkpoint") and _text(path) is not None
    return not (is_list or _INCIDENTAL.search(name))


def _is_scratch(name: str, start: PurePosixPath) -> bool:
    """Whether it is a temporary file, which has another name each time."""
    path = PurePosixPath(name)
    return any(map(path.is_relative_to, SCRATCH)) and not path.is_relative_to(start)


def _text(path: Path) -> str | None:
    if path.suffix.lower() not in _TEXTS or path.stat().st_size > _TEXT_BYTES:
        return None
    try:
        text = path.read_bytes().decode()
    except (UnicodeDecodeError, PermissionError):
        return None
    return None if "\0" in text else text


def _one_sided(where: str, old: str | None) -> Difference:
    return Difference("missing", where, f"Only the {'old' if old else 'new'} side wrote this.")


def _compare_arrays(old: Side, new: Side, pairs: Mapping[str, _Pair]) -> Findings:
    found, unread, left_out = Findings(), [], rf"{VARYING_NAME}$"
    try:
        ours = old.read_arrays([a for a, _ in pairs.values()], left_out)
        theirs = new.read_arrays([b for _, b in pairs.values()], left_out)
    except KilnError as error:
        return Findings(differences=[Difference("failure", "the files written", str(error))])
    for (where, (a, b)), first, second in zip(pairs.items(), ours, theirs, strict=True):
        if cause := first.get("error") or second.get("error"):
            side = "old" if "error" in first else "new"
            message = f"The {side} side cannot read it back. {cause}"
            found.differences.append(Difference("failure", where, message))
        elif "compared" in second:
            found.add(_findings(where, second))
        elif not (first or second):
            unread.append(where)
        elif a and b:
            message = "The two sides wrote it in different formats."
            found.differences.append(Difference("missing", where, message))
        else:
            found.differences.append(_one_sided(where, a))
    if unread:
        found.notes.append(f"Not compared, for their format or size: {few(unread)}.")
    return found


def _findings(where: str, answer: dict[str, Any]) -> Findings:
    found = Findings(answer["compared"])
    for each in answer["differences"][:SHOWN]:
        place = f"{where}{' ' * (each['name'][:1] not in ('', '['))}{each['name']}"
        if "count" in each:
            message = f"{each['count']} of its {each['size']} numbers differ."
            found.differences.append(Difference("number", place, message, each["old"], each["new"]))
        else:
            message = "The arrays do not match."
            found.differences.append(
                Difference("missing", place, message, each["old"], each["new"])
            )
    if answer["unpaired"]:
        found.notes.append(f"In {where}, only one side has {few(answer['unpaired'])}.")
    return found


def few(names: list[str]) -> str:
    more = [f"{len(names) - _NAMED} more"] if len(names) > _NAMED else []
    return join([*names[:_NAMED], *more])
