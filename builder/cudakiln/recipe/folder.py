"""Tells a project's recipe from the other YAML files at its top, and names a new one."""

import difflib
import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from cudakiln.errors import BadInput
from cudakiln.frameworks import NAMES, canonical_name
from cudakiln.recipe.load import MAX_BYTES, image_name
from cudakiln.recipe.lockfile import DamagedLock, NewerLock, read_locks
from cudakiln.recipe.schema import KEYS
from cudakiln.recipe.yaml_tree import Entries, Items, YamlError, parse_tree

_SUFFIXES = (".yaml", ".yml")
_INITS_HEADER = "# Written by `cudakiln init`"
_TELLING_KEYS = {"pip", "apt", "as_of"}  # any training config may have `cuda` or `python`
_KEY = re.compile(r"^(?:\{\s*)?[\"']?(\w[\w.-]*)[\"']? *[:=]", re.MULTILINE)
_FRAMEWORKS = re.compile(r"frameworks[\"']? *[:=](.*(?:\n[ \t-].*)*)")
_ONE_WORD = re.compile(r"^framework: *\w+ *(?:#.*)?$", re.MULTILINE)  # RLlib's, by `env` and `run`
_NAME = re.compile(r"([A-Za-z][\w-]*)[\"']?( *(?::|==) *[\"']?\d)?")


def recipe_in(folder: Path) -> Path | None:
    """The one recipe at the folder's top, sound or broken. None where it has none."""
    try:
        files = sorted(each for each in folder.iterdir() if each.suffix.lower() in _SUFFIXES)
    except OSError as error:
        raise BadInput(f"Cannot read {folder}: {error.strerror}.") from None
    texts = {file: _start_of(file) for file in files if os.path.isfile(file)}  # noqa: PTH113
    found = [file for file, text in texts.items() if text and _reads_as_a_recipe(text)]
    # One that cannot be read, or was emptied, must give its own error, and get no successor.
    found = found or [
        file for file, text in texts.items() if text is None or _was_locked(file, text)
    ]
    if len(found) > 1:
        listed = "".join(f"\n  {shlex.quote(str(file))}" for file in found)
        raise BadInput(f"The folder {folder} holds {len(found)} recipes. Name one of them:{listed}")
    return found[0] if found else None


def new_recipe_in(folder: Path) -> Path:
    """A path for the folder's first recipe, at which it and its lock replace nobody's file."""
    files = (folder / f"{stem}.yaml" for stem in _stems(folder))
    return next(each for each in files if not os.path.lexists(each) and _lock_is_free(each))


def no_recipe(folder: Path) -> str:
    is_a_name = len(folder.parts) == 1 and str(folder)[0].isalnum()  # the catalog may have it too
    where = shlex.quote(f"./{folder}" if is_a_name else str(folder))
    file = shlex.quote(str(new_recipe_in(folder)))
    return (
        f"The folder {where} has no recipe at its top.\n"
        f"`cudakiln run {where} --build -- COMMAND` writes one, builds it and runs COMMAND. "
        f"`cudakiln init {where} --output {file}` only writes it."
    )


def _stems(folder: Path) -> Iterator[str]:
    name = image_name(Path(os.path.abspath(folder)).name)  # noqa: PTH100
    yield name
    yield f"{name}-recipe"
    yield from (f"{name}-recipe{number}" for number in count(2))


def _start_of(file: Path) -> str | None:
    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_BYTES)
    except OSError:
        return None
    return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data), "replace"))


def _reads_as_a_recipe(text: str) -> bool:
    """Whether the text was meant as a recipe, which is for its top keys to tell.

    Other tools' files have `frameworks` too, as a model card does, among keys of their own.
    """
    if text.startswith(_INITS_HEADER):
        return True
    keys = _top_keys(text)
    meant = [_near(key, KEYS) for key in keys]
    own, foreign = set(filter(None, meant)), meant.count(None)
    if "frameworks" not in keys and keys > {"framework"} and _ONE_WORD.search(text):
        own.discard("frameworks")
    if not foreign:
        return "frameworks" in own or bool(_TELLING_KEYS & keys)
    if "frameworks" not in keys:
        return "frameworks" in own and bool(_TELLING_KEYS & keys) and len(own) > foreign
    names = _NAME.findall("".join(_FRAMEWORKS.findall(text)))
    versions = [version for name, version in names if canonical_name(name) or _near(name, NAMES)]
    return any(versions) or len(own) + 2 * bool(versions) > foreign


def _near(word: str, known: Sequence[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word.lower()[:40], known, 1, 0.8)), None)


def _top_keys(text: str) -> set[str]:
    with suppress(YamlError):
        tree = parse_tree(text)
        if isinstance(tree, Items):
            return set()
        if isinstance(tree, Entries):
            return {key.value.partition(":")[0] for key, _ in tree.entries}
    return set(_KEY.findall(text))


def _was_locked(file: Path, text: str) -> bool:
    """Whether a lock of cudakiln's bears the name of a file that is no other tool's."""
    has_lock = file.with_suffix(".lock").is_file() and _lock_is_free(file)
    keys = _top_keys(text) if has_lock else set()
    return has_lock and 2 * len(keys.intersection(KEYS)) >= len(keys)


def _lock_is_free(file: Path) -> bool:
    """Whether the recipe's lock is absent or cudakiln's, and not a poetry.lock or a uv.lock."""
    lock = file.with_suffix(".lock")
    try:
        return not os.path.lexists(lock) or (lock.stat().st_size > 0 and bool(read_locks(lock)))
    except (DamagedLock, NewerLock):
        return True
    except (BadInput, OSError):
        return False
