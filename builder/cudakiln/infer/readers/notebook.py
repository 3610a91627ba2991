"""The code of a Jupyter notebook, with the line of the file on which each line of it stands."""

import json
from collections.abc import Iterator

import msgspec

from cudakiln.errors import BadInput
from cudakiln.files import read_text
from cudakiln.infer.notes import Notes, Where
from cudakiln.infer.project import Project

_SIZE_LIMIT = 512 * 1024 * 1024  # its plots are in it
_SHELL_CELL = ("%%bash", "%%sh")


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: list[str] | str = ""
    input: list[str] | str = ""  # before format 4


class _Notebook(msgspec.Struct):
    cells: list[_Cell] = []
    worksheets: list["_Notebook"] = []  # before format 4


def notebook_lines(project: Project, file: str, notes: Notes) -> Iterator[tuple[int, str]]:
    """The lines of the code cells. Those of a shell cell begin with `!`, as single ones do."""
    try:
        text = read_text(project.root / file, limit=_SIZE_LIMIT, lenient=True)
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (BadInput, msgspec.DecodeError, RecursionError) as error:
        notes.say(Where(file), f"Not read as a notebook. {error}")
        return
    offset, number = 0, 1
    for cell in (cell for sheet in (notebook, *notebook.worksheets) for cell in sheet.cells):
        parts = cell.source or cell.input
        parts = [parts] if isinstance(parts, str) else parts
        mark = "!" * "".join(parts[:1]).startswith(_SHELL_CELL)
        for part in parts:
            # Jupyter saves each line on one of its own. Other programs may escape it otherwise.
            if part.isascii() and (found := text.find(json.dumps(part), offset)) > 0:
                number, offset = number + text.count("\n", offset, found), found
            if cell.cell_type == "code":
                yield from ((number, mark + line) for line in part.splitlines())
