"""conda's environment files.

They are read line by line, and not as YAML: their shape is fixed, and real ones hold tabs and
indentation that a YAML parser refuses whole.
"""

import re

from cudakiln.infer.evidence import Evidence, Origin
from cudakiln.infer.notes import Where
from cudakiln.infer.project import Project
from cudakiln.infer.readers.requirements import read_line
from cudakiln.infer.readers.specs import read_spec, tidy

_SECTION = re.compile(r"""["']?(\w+)["']?\s*:(?!:)\s*(.*)""")
_ITEM = re.compile(r"\s*(?:-\s*)?")
_FLOW_ITEM = re.compile(r"""pip\s*:|\]|"[^"]*"|'[^']*'|[^\s,\[\]{}][^,\[\]{}]*""")


def is_environment(text: str) -> bool:
    return bool(re.search(r"""^\s{0,8}["']?dependencies["']?\s*:""", text, re.MULTILINE))


def read_environment(project: Project, file: str, found: Evidence, seen: set[str]) -> None:
    seen.add(file)
    folder = (project.root / file).parent
    read_channels(project, file, found)
    for number, line in enumerate(project.text(file).split("\n"), 1):
        if line.startswith("variables:"):
            reason = "add to `env` those that the code needs"
            found.notes.left_out(Where(file, number), "the variables", reason)
    for number, item, by_pip in _items(tidy(project.text(file, found.notes)), "dependencies"):
        if len(item) > 1 and item[0] in "'\"" and item[-1] == item[0]:
            item = item[1:-1]
        if by_pip:
            read_line(project, item, Where(file, number), found, seen)
        elif item:
            read_spec(item, Where(file, number), found, folder, conda=True)


def read_channels(project: Project, file: str, found: Evidence) -> None:
    for number, item, _ in _items(tidy(project.text(file)), "channels"):
        found.indexes.append(Origin(item.strip("'\""), Where(file, number), conda=True))


def _items(text: str, section: str) -> list[tuple[int, str, bool]]:
    """Each entry of `section`: its line, its text, and whether it is under `pip`."""
    items: list[tuple[int, str, bool]] = []
    inside, pip_depth = False, None
    for number, whole in enumerate(text.expandtabs(4).split("\n"), 1):
        line = re.split(r"(?:^|\s)#", whole)[0].rstrip()
        content = _ITEM.sub("", line, count=1)
        if not content.strip("-."):
            continue
        depth = len(line) - len(line.lstrip())
        key = _SECTION.fullmatch(content)
        if pip_depth is not None and depth <= pip_depth:
            pip_depth = None
        if key and key[1] == "pip" and inside:
            pip_depth = depth
            items += _flow_items(key[2], number, by_pip=True)
        elif key and not line.lstrip().startswith("-"):
            inside = key[1] == section
            items += _flow_items(key[2], number, by_pip=False) if inside else []
        elif inside:
            items.append((number, content, pip_depth is not None))
    return items


def _flow_items(text: str, number: int, *, by_pip: bool) -> list[tuple[int, str, bool]]:
    """The entries of a list in brackets."""
    items = []
    for token in _FLOW_ITEM.findall(text):
        if token == "]" or re.fullmatch(r"pip\s*:", token):
            by_pip = token != "]"
        else:
            items.append((number, token.strip(), by_pip))
    return items
