"""Which of a recipe's `pip` entries `lock` may change unasked, and how a change is written.

`init` ends a recipe with a short digest of each entry that it wrote. One that is edited or added
has none there, whatever its comment says, and is the user's.
"""

import codecs
import hashlib
import json
import os
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from cudakiln.errors import BadInput
from cudakiln.files import write_atomically
from cudakiln.model.plan import Flavour
from cudakiln.model.recipe import Recipe
from cudakiln.recipe.load import parse_recipe
from cudakiln.recipe.lockfile import recipe_digest
from cudakiln.recipe.pip_entries import is_project

_HEADING = (
    "# `lock` may repair a pip entry while it is as `init` wrote it. It tells by these digests."
)
_MARK = "# init: "
_LINE_ENDS = re.compile(r"(\r\n|\r|\n)")


@dataclass(frozen=True)
class Repair:
    entry: str
    requirement: str | None  # in its place, without its marker. None leaves it out
    reason: str

    @property
    def replacement(self) -> str | None:
        return self.requirement and self.entry.replace(self.head, self.requirement, 1)

    @property
    def head(self) -> str:
        return self.entry.partition(";")[0].strip()

    def __str__(self) -> str:
        if self.requirement is None:
            return f"Left out {self.head}: {self.reason}."
        return f"Took {self.requirement} for {self.head}: {self.reason}."


def signature(entries: Iterable[str]) -> str:
    """The comment by which `entries` are later known as init's."""
    digests = " ".join(_digest(entry) for entry in entries if not is_project(entry))
    lines = [_MARK + line for line in textwrap.wrap(digests, 90)]
    return "\n".join([_HEADING, *lines, ""]) if lines else ""


def written_by_init(recipe: Recipe) -> list[str]:
    signed = set(" ".join(re.findall(rf"^{_MARK}(.*)", recipe.text, re.MULTILINE)).split())
    return [entry for entry in recipe.pip if _digest(entry) in signed]


def _digest(entry: str) -> str:
    return hashlib.sha256(entry.encode()).hexdigest()[:6]


def repaired(recipe: Recipe, repairs: Iterable[Repair]) -> Recipe:
    """The recipe with its entries changed. Its file and its text are not."""
    changed = {repair.entry: repair.replacement for repair in repairs}
    entries = (changed.get(entry, entry) for entry in recipe.pip)
    return replace(recipe, pip=tuple(filter(None, entries)))


def write_repairs(recipe: Recipe, flavour: Flavour, repairs: Sequence[Repair]) -> Recipe:
    """Writes each repair and its reason into the recipe's file, and returns the recipe as saved.

    The file is read again, since locking takes a while and the user may have edited it meanwhile.
    """
    assert recipe.file is not None
    file, data = recipe.file, recipe.file.read_bytes()
    by_hand = "\n".join(f"  {repair}" for repair in repairs)

    def parse(text: str) -> Recipe:
        plain = _LINE_ENDS.sub("\n", text.removeprefix("\ufeff"))
        return parse_recipe(plain, recipe.name, file, flavour)

    text = data.decode(_encoding(data), "replace")
    current = parse(text)
    if recipe_digest(current) == recipe_digest(repaired(recipe, repairs)):
        return current  # another command has just done the same
    if recipe_digest(current) != recipe_digest(recipe):
        raise BadInput(f"{file} changed while it was being locked. Run the command again.")
    if not os.access(file, os.W_OK):
        raise BadInput(f"{file} is read-only, and it locks only with these changes:\n{by_hand}")
    parts = _LINE_ENDS.split(text)  # lines, and between them their ends
    first = (current.lines["pip"] - 1) * 2
    last = (max(line for key, line in current.lines.items() if key.startswith("pip")) - 1) * 2
    for repair in repairs:
        for index in range(first, last + 1, 2):
            parts[index] = _edited(parts[index], repair)
    try:
        saved = parse("".join(parts))
    except BadInput:
        saved = None
    if saved is None or saved != repaired(current, repairs):
        raise BadInput(f"{file} locks with these changes, which you must write in:\n{by_hand}")
    write_atomically(file.resolve(), "".join(parts).encode(_encoding(data)))
    return saved


def _encoding(data: bytes) -> str:
    """The codec that gives the same bytes back, with the byte order mark as a character."""
    found = json.detect_encoding(data).removesuffix("-sig")
    if found in ("utf-16", "utf-32"):
        return found + ("-le" if data.startswith(codecs.BOM_LE) else "-be")
    return found


def _edited(line: str, repair: Repair) -> str:
    code, comment = re.fullmatch(r"(.*?)((?:^|\s+)#.*)?", line).groups("")  # type: ignore[union-attr]
    quoted = (repair.entry, json.dumps(repair.entry)[1:-1], repair.entry.replace("'", "''"))
    spellings = "|".join(map(re.escape, quoted))
    item = re.search(
        rf"""(?:^\s*-\s|pip:\s|[\[,]|^)\s*((["']?)\s*({spellings})\s*\2)\s*(,\s*|(?=[]}}])|$)""",
        code,
    )
    if item is None:
        return line
    if repair.requirement:
        why = f"was {repair.head}: {repair.reason}"
        code = code[: item.start(3)] + repair.requirement + code[item.start(3) + len(repair.head) :]
    elif code.lstrip().startswith("-"):
        why, code = f"left out: {repair.reason}", code.replace("-", "# -", 1)
    else:
        why, code = (
            f"left out {repair.head}: {repair.reason}",
            code[: item.start(1)] + code[item.end() :],
        )
    why = "".join(filter(str.isprintable, why))
    return f"{code}{comment}; {why}" if comment else f"{code}  # {why}"
