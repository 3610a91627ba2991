"""Results go to standard output; progress, warnings and errors go to standard error."""

import json
import sys
from collections.abc import Sequence

from cudakiln.progress import Progress
from cudakiln.tokens import without_secrets


class PlainProgress(Progress):
    """Progress for work too short to need a live line."""

    def step(self, title: str) -> None:
        print(f"==> {title}", file=sys.stderr)

    def note(self, message: str) -> None:
        print(f"note: {message}", file=sys.stderr)

    def warn(self, message: str) -> None:
        print_warning(message)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_error(message: str, *, as_json: bool = False) -> None:
    message = without_secrets(message)
    print(f"error: {message}", file=sys.stderr)
    if as_json:
        print_json({"error": message})


def print_warning(message: str) -> None:
    print(f"warning: {without_secrets(message)}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints plain columns, so that a row is one line for grep and nothing is cut off."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def format_size(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.2f} GB"
