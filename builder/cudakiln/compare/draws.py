"""Reads the two sides' tapes, for the random draws that were not replayed."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cudakiln.compare.result import Difference
from cudakiln.guest.replay import tape
from cudakiln.guest.replay.start import STATES


def count_replayed(new: Path) -> int:
    return sum(len(_lines(file)) for file in new.glob("*.used"))


def not_replayed(old: Path, new: Path) -> list[Difference]:
    """Each is a tape's folder."""
    troubles = (json.loads(line) for side in (old, new) for line in _lines(side / tape.TROUBLES))
    return list(dict.fromkeys([*map(_told, troubles), *_left_over(old, new)]))


def generators_apart(old: Path, new: Path) -> list[str]:
    """The seeded generators that the two sides left in different states."""
    ours, theirs = (set(_lines(side / STATES)) for side in (old, new))
    return sorted({line.partition("\t")[0] for line in ours ^ theirs})


def _told(trouble: dict[str, Any]) -> Difference:
    kind, where = trouble["kind"], trouble["where"] or "the program"
    if trouble["why"] == tape.PARAMETERS:
        old, new = (", ".join(f"{n:.6g}" for n in trouble[side]) for side in ("old", "new"))
        return Difference("draw", where, f"A draw ({kind}) has other parameters.", old, new)
    if trouble["why"] == tape.UNMATCHED:
        message = f"The new side drew {trouble['size']} numbers ({kind}) that the old one did not."
    elif trouble["why"] == tape.WORKER:
        message = (
            f"A worker process drew numbers ({kind}), which cannot be replayed. "
            "Compare with no workers, as with num_workers=0."
        )
    else:
        message = f"Numbers were drawn inside a kernel, and cannot be replayed: {kind}."
    return Difference("draw", where, message)


def _left_over(old: Path, new: Path) -> Iterator[Difference]:
    left = Counter[tuple[str, str]]()
    for index in sorted(old.glob("*.index")):
        used = set(map(int, _lines(new / f"{index.stem}.used")))
        for number, line in enumerate(_lines(index)):
            if number not in used:
                draw = json.loads(line)
                left[draw["where"], draw["kind"]] += draw["size"]
    for (where, kind), size in left.items():
        message = f"The old side drew {size} numbers ({kind}) that the new one did not."
        yield Difference("draw", where or "the program", message)


def _lines(file: Path) -> list[str]:
    """The whole lines, as a process may have been killed while it wrote."""
    is_plain = file.is_file() and not file.is_symlink()
    return file.read_text(errors="replace").split("\n")[:-1] if is_plain else []
