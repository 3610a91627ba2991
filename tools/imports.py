"""Rewrites the table of the modules that each package installs, from the packages' own records.

    imports.py                    every package of the table, from its newest wheel on the index
    imports.py NAME...            only these, which may be new
    imports.py --from PATH [...]  the same with no index. PATH is a folder of wheels, such as the
                                  download cache, or the unpacked Contents file of a Debian release

A package for which there is no record keeps its rows.
"""

import argparse
import csv
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from cudakiln.fetch.cache import Cache
from cudakiln.infer.providers import TABLE, is_standard
from cudakiln.progress import Progress
from cudakiln.settings import load_settings
from cudakiln.tables import read_table, words

Record = tuple[str, list[str]]  # a package, and the paths that it installs

# Names that a project gives its own code, or that wheels install by accident.
_EVERYDAY = re.compile(
    r"_.*|.|(?:test|doc|example|script|util|tool|benchmark|sample|model|config|setting|lib|app"
    r"|helper|constant|layer|loss|metric|module|option|param|agent|env|task|demo|plugin|network"
    r"|experiment|logger|loader|parser|dataset(?!s)|package|schema(?=s)|resource|template)s?"
    r"|setup|conftest|build|src|data|common|core|main|base|train|trainer|testing|bin|log|cli|api"
    r"|server|client|version|graph|image|text|audio|engine|solver|misc|ops|nn|net|eval|run"
)
_COMPILED = re.compile(r"\.so(\.|$)")
_SITE = "usr/lib/python3/dist-packages/"


def modules_in(package: str, paths: Iterable[str]) -> list[str]:
    """The modules among a package's files. Of a shared folder, as google/, those inside it."""
    found = set()
    sources = {re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", path) for path in paths}
    for path in sources:
        parts = path.split("/")
        if path.endswith((".py", ".so")):
            packages = (
                n for n in range(1, len(parts)) if "/".join([*parts[:n], "__init__.py"]) in sources
            )
            parts[-1] = parts[-1].partition(".")[0]
            is_own = canonicalize_name(parts[0]) == package
            name = parts[: 1 if is_own else next(packages, len(parts))]
            if all(map(str.isidentifier, name)) and not name[-1].startswith("_"):
                found.add(".".join(name))
    tops = ((name, name.partition(".")[0]) for name in found)
    return sorted(n for n, top in tops if not _EVERYDAY.fullmatch(top) and not is_standard(top))


def wheel_record(file: Path) -> Record:
    with zipfile.ZipFile(file) as wheel:
        paths = wheel.namelist()
    info = next((path for path in paths if re.fullmatch(r"[^/]+\.dist-info/RECORD", path)), "")
    return canonicalize_name(info.partition("-")[0]), paths


def debian_records(contents: Path) -> Iterator[Record]:
    """What Debian installs from each project. Its metadata folder has the name on PyPI."""
    installed = defaultdict(list)
    for line in contents.read_text(errors="replace").splitlines():
        if line.startswith(_SITE):
            path, owner = line.removeprefix(_SITE).rsplit(None, 1)
            installed[owner].append(path)
    for paths in installed.values():
        folders = (re.match(r"([^/-]+)[^/]*\.(?:dist|egg)-info", path) for path in paths)
        if len(names := {canonicalize_name(each[1]) for each in folders if each}) == 1:
            yield names.pop(), paths


def index_records(names: Iterable[str]) -> Iterator[Record]:
    cache = Cache(load_settings())
    for name in names:
        files = cache.index.files("pypi", name)
        if wheels := [f for f in files if re.search(r"(any|linux.*x86_64)\.whl$", f.name)]:
            yield wheel_record(cache.add(wheels[-1], Progress()))


def rewrite(table: Path, records: Iterable[Record], source: str, names: set[str]) -> None:
    rows = {row["package"]: row for row in read_table(table)}
    for name, paths in records:
        has_better = source != "wheel" and rows.get(name, {}).get("source") == "wheel"
        if name in names and not has_better and (modules := modules_in(name, paths)):
            if name in rows and rows[name]["source"] == source:  # old code imports old modules
                modules = sorted({*modules, *words(rows[name]["modules"])})
            compiled = "yes" * any(map(_COMPILED.search, paths))
            row = {"modules": " ".join(modules), "compiled": compiled, "source": source}
            rows[name] = {"package": name, **row}
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(
            file, ("package", "modules", "compiled", "source"), lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(rows[name] for name in sorted(rows))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", type=canonicalize_name)
    parser.add_argument("--from", dest="path", type=Path)
    options = parser.parse_args()
    names = set(options.names or (row["package"] for row in read_table(TABLE)))
    if options.path is None:
        rewrite(TABLE, index_records(sorted(names)), "wheel", names)
    elif options.path.is_dir():
        wheels = filter(zipfile.is_zipfile, sorted(options.path.iterdir()))
        rewrite(TABLE, map(wheel_record, wheels), "wheel", names)
    else:
        rewrite(TABLE, debian_records(options.path), "Debian", names)


if __name__ == "__main__":
    main()
