"""What a release needs of another package, where its metadata is silent and its import fails.

The rows are in pairs.csv, here and in the frameworks' folders.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cudakiln.frameworks.registry import all_frameworks
from cudakiln.tables import read_table


@dataclass(frozen=True)
class Pair:
    releases: SpecifierSet
    needs: Requirement
    why: str

    def is_broken_by(self, version: str | None) -> bool:
        return version is not None and not self.needs.specifier.contains(version, prereleases=True)


def pairs_of(name: str, version: str) -> list[Pair]:
    return [pair for pair in _pairs().get(name, ()) if pair.releases.contains(version, True)]


@cache
def _pairs() -> dict[str, list[Pair]]:
    found = defaultdict(list)
    for folder in (Path(__file__).parent, *(known.folder for known in all_frameworks())):
        for row in read_table(folder / "pairs.csv"):
            pair = Pair(SpecifierSet(row["releases"]), Requirement(row["needs"]), row["why"])
            found[row["package"]].append(pair)
    return found
