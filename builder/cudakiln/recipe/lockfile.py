"""NAME.lock: JSON with one package to a line, holding each flavour that was locked."""

import hashlib
import json
import re
import shlex
from dataclasses import MISSING, Field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from cudakiln.errors import BadInput
from cudakiln.files import read_text, write_atomically
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Flavour
from cudakiln.model.recipe import Recipe

FORMAT = 1
_MAX_BYTES = 16 * 1024 * 1024


class NewerLock(BadInput):
    """The lock file has a newer format. Not even `lock` replaces it: that would lose its data."""


class DamagedLock(BadInput):
    """The lock file is cudakiln's but cannot be read. `lock --upgrade` may replace it."""


def lock_path(recipe: Recipe) -> Path:
    return recipe.file.with_suffix(".lock") if recipe.file else Path(f"{recipe.name}.lock")


def recipe_digest(recipe: Recipe) -> str:
    """A hash of the recipe's keys that decide its packages, by which a stale lock is told.

    Editing `env` or a comment thus needs no new lock. Stored locks hold this value. Leaving out
    what is empty lets later releases add keys.
    """
    sources = [
        [source.name, source.url, source.sha256, source.prebuilt]
        + ([source.python.requires, source.python.build_requires] if source.python else [])
        for source in recipe.sources
    ]
    decisive = {
        "frameworks": list(recipe.frameworks.items()),
        "python": recipe.python,
        "cuda": recipe.cuda,
        "cudnn": recipe.cudnn,
        "pip": sorted(recipe.pip),
        "conda": sorted(recipe.conda),
        "base": recipe.base,
        "sources": sources,
        "as_of": recipe.as_of and recipe.as_of.isoformat(),
        "nvcc": recipe.nvcc,
        "editable": recipe.editable,
        "written_for": dict(recipe.written_for),
    }
    text = json.dumps({key: value for key, value in decisive.items() if value}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def read_locks(path: Path) -> dict[Flavour, Lock]:
    if not path.exists():
        return {}
    text = read_text(path, limit=_MAX_BYTES, lenient=True)
    try:
        raw = json.loads(path.read_bytes())  # `text` only tells what is wrong with it
        if raw["format"] > FORMAT:
            raise NewerLock(
                f"{path} has format {raw['format']}, and this cudakiln reads format {FORMAT}. "
                "Upgrade cudakiln."
            )
        return msgspec.convert(raw["flavours"], dict[Flavour, Lock])
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        if not _began_as_a_lock(text):
            raise BadInput(
                f"{path} is not a lock of cudakiln's, and the recipe's lock would take its name.\n"
                "Rename the recipe, or move that file away."
            ) from None
        merge = re.search(r"^<{7} ", text, re.MULTILINE)
        cause = "it holds a merge conflict" if merge else f"{type(error).__name__}: {error}"
        raise DamagedLock(
            f"{path} is damaged ({cause}).\n"
            "Restore it from version control, or make it anew with `cudakiln lock --upgrade`."
        ) from None


def _began_as_a_lock(text: str) -> bool:
    """Whether unreadable text was once a cudakiln lock.

    It may instead be a poetry.lock or Pipfile.lock, beside a recipe of that name.
    """
    is_cut_short = f'{{"format":{FORMAT},"flavours":'.startswith("".join(text[:100].split()))
    return is_cut_short or bool(re.search(r'"format":[^{]*"flavours":|"recipe_digest":', text))


def locked_gpus(recipe: Recipe, flavour: Flavour) -> tuple[str, ...]:
    """The GPUs that the lock was made for, even where it is stale or damaged."""
    from cudakiln.compat.gpus.choose import gpus_of  # slow to load, and only `lock` asks

    try:
        lock = read_locks(lock_path(recipe)).get(flavour)
    except DamagedLock:
        text = read_text(lock_path(recipe), limit=_MAX_BYTES, lenient=True)
        listed = re.findall(r'"gpus": \[([^]]*)\]', text) if flavour is Flavour.CUDA else []
        return tuple(dict.fromkeys(re.findall(r'"([^"\n]+)"', "".join(listed))))
    return gpus_of(lock.plan) if lock else ()


def current_lock(recipe: Recipe, flavour: Flavour) -> Lock | None:
    """The recipe's lock for a flavour, or None if it was never locked. Raises if it is stale."""
    lock = read_locks(lock_path(recipe)).get(flavour)
    if lock is None:
        return None
    if lock.recipe_digest != recipe_digest(recipe):
        raise BadInput(
            f"{lock_path(recipe)} no longer matches {recipe.file}.\n"
            f"Refresh it with `{lock_command(recipe, flavour)}`."
        )
    if changed := _changed_projects(recipe, lock):
        raise BadInput(
            f"{lock_path(recipe)} no longer matches the requirements of {', '.join(changed)}.\n"
            f"Refresh it with `{lock_command(recipe, flavour)}`."
        )
    # A recipe and its lock may be copied under a new name.
    return replace(lock, plan=replace(lock.plan, name=recipe.name))


def _changed_projects(recipe: Recipe, lock: Lock) -> list[str]:
    local = [p for p in lock.projects if p.declared and (recipe.folder / p.entry).is_dir()]
    if not local:
        return []
    from cudakiln.recipe.declared import declared_digest  # most recipes have no use for it

    return [p.entry for p in local if p.declared != declared_digest(recipe.folder / p.entry)]


def lock_command(recipe: Recipe, flavour: Flavour) -> str:
    return f"cudakiln lock {shlex.quote(str(recipe.file))}" + " --cpu" * (flavour is Flavour.CPU)


def write_locks(path: Path, locks: dict[Flavour, Lock]) -> None:
    flavours = {
        flavour.value: without_defaults(locks[flavour]) for flavour in Flavour if flavour in locks
    }
    # Resolved, so that a link to a lock stays one.
    write_atomically(path.resolve(), _layout({"format": FORMAT, "flavours": flavours}) + "\n")


def without_defaults(value: Any) -> Any:
    """`value` as JSON's types, without the dataclass fields that are at their defaults."""
    if is_dataclass(value):
        given = (f.name for f in fields(value) if getattr(value, f.name) != _default(f))
        return {name: without_defaults(getattr(value, name)) for name in given}
    if isinstance(value, tuple):
        return [without_defaults(item) for item in value]
    return msgspec.to_builtins(value)


def _default(field: Field[Any]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _layout(value: Any, indent: str = "") -> str:
    inner = indent + "  "
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(inner + _layout(v, inner) for v in value) + f"\n{indent}]"
    if isinstance(value, dict) and any(isinstance(v, dict | list) for v in value.values()):
        lines = (f"{inner}{json.dumps(key)}: {_layout(v, inner)}" for key, v in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return json.dumps(value)
