"""What a comparison found."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Difference:
    """Anything that stands in the way of agreement."""

    kind: Literal["number", "missing", "draw", "failure", "nothing"]
    where: str
    message: str
    old: str | None = None
    new: str | None = None


@dataclass
class Findings:
    compared: int = 0  # pairs of numbers
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was left out, and likely causes

    def add(self, other: "Findings") -> None:
        self.compared += other.compared
        self.differences += other.differences
        self.notes += other.notes


@dataclass(frozen=True)
class Comparison:
    old: str  # each stack, in words
    new: str
    tolerance: float
    findings: Findings
    replayed: int  # draws
    logs: str  # the folder that keeps both sides' output

    @property
    def agree(self) -> bool:
        return self.findings.compared > 0 and not self.findings.differences
