"""What the code shows: its imports, its Python, and its use of interfaces that come and go."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet

from cudakiln.infer.evidence import Evidence, Statement
from cudakiln.infer.notes import Where
from cudakiln.infer.project import Project
from cudakiln.infer.readers.commands import read_command
from cudakiln.infer.readers.imports import Need, Use, read_uses
from cudakiln.infer.readers.modules import weigh_uses
from cudakiln.infer.readers.notebook import notebook_lines
from cudakiln.infer.readers.setup_py import parse_python
from cudakiln.infer.tables import Rule, packages, rules, settings_owner, signs
from cudakiln.infer.versions import within

_PYTHON = (".py", ".pyx", ".ipynb")
_OTHER_CODE = (
    *(".sh", ".bash", ".bat", ".cmd", ".ps1", ".slurm", ".sbatch", ".pbs", ".job", ".sub", ".mk"),
    *(".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".hpp", "makefile", "dockerfile", ".env"),
)
_PYTHON2_SYNTAX = re.compile(r"""[ \t]*(?:print[ \t]+["'\w>]|except [\w.]+, *\w+:|raise \w+, )""")
_F_STRING = re.compile(r"""[(=, ]f(?:"[^"{]*|'[^'{]*)\{\w""")
_CUDA_EXTENSION = re.compile(r"\bCUDAExtension\(|\bcuda_sources\s*=")
_MOST_FILES = 5000
_LONGEST_LINE = 2000


@dataclass
class Code:
    found: Evidence = field(default_factory=Evidence)
    installs: Evidence = field(default_factory=Evidence)  # notebooks' !pip install
    names: list[Use] = field(default_factory=list)  # of other people's packages
    own_imports: list[Use] = field(default_factory=list)  # from another folder of the project
    main_scripts: list[str] = field(default_factory=list)
    # By top-level module: the first import in each file but tests, and the greatest need.
    imports: dict[str, list[Where]] = field(default_factory=lambda: defaultdict(list))
    needed: dict[str, Need] = field(default_factory=dict)
    uses: dict[Rule, list[Where]] = field(default_factory=lambda: defaultdict(list))
    python2: list[Statement] = field(default_factory=list)  # one for each file that shows it
    python3: list[Statement] = field(default_factory=list)
    builds_models_in: set[str] = field(default_factory=set)  # see `Signs.builds_a_model`


def read_code(project: Project) -> Code:
    code = Code()
    own = set(project.own_files)
    files = [file for file in project.files if _is_code(file)]
    if len(files) > _MOST_FILES:
        code.found.notes.say(
            None, f"Only the {_MOST_FILES} source files nearest the top were read."
        )
    sources = {}
    for file in files[:_MOST_FILES]:
        if file.endswith(".ipynb"):
            whole = list(notebook_lines(project, file, code.found.notes))
        else:
            whole = list(enumerate(project.text(file, code.found.notes).split("\n"), 1))
        lines = list(_without_comments(whole))
        _find_uses(file, lines, code)
        if file.endswith(".cu"):
            code.found.compiles_cuda.append(Where(file))
        if file.endswith(_PYTHON):
            text = "\n".join("" if line.startswith(("!", "%")) else line for _, line in whole)
            sources[file] = read_uses(text, [Where(file, number) for number, _ in whole])
            if file in own:
                _read_python(project, file, text, lines, sources[file], code)
    code.names, code.own_imports, code.main_scripts = weigh_uses(project, sources)
    _count_imports(code, own)
    majority = max(code.python3, code.python2, key=len)
    code.found.statements += [replace(first, hint=True) for first in majority[:1]]
    return code


def _is_code(file: str) -> bool:
    return file.lower().endswith(_PYTHON + _OTHER_CODE) or settings_owner(file) is not None


def _without_comments(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        if len(line) < _LONGEST_LINE and not re.match(
            r"\s*(?:#(?!\s*(?:include|define))|//)", line
        ):
            yield number, line


def _count_imports(code: Code, own: set[str]) -> None:
    for use in code.names:
        if use.imported and use.where.file in own:
            places = code.imports[use.module]
            if not places or places[-1].file != use.where.file:
                places.append(use.where)
            if use.need and not use.where.file.endswith("setup.py"):
                code.needed[use.module] = max(use.need, code.needed.get(use.module, use.need))


def _find_uses(file: str, lines: list[tuple[int, str]], code: Code) -> None:
    text = "\n".join(line for _, line in lines)
    for rule in rules():
        if rule.applies_to(text):
            pattern = re.compile(rule.pattern)
            if places := [Where(file, number) for number, line in lines if pattern.search(line)]:
                code.uses[rule] += places


def _read_python(
    project: Project,
    file: str,
    text: str,
    lines: list[tuple[int, str]],
    uses: list[Use],
    code: Code,
) -> None:
    imported = {use.module for use in uses}
    retired = (u for u in uses if u.need is Need.MAIN and u.module in packages().python2_modules)
    old = next(
        (Statement("python", within("2.7"), u.where, f"import {u.module}") for u in retired), None
    )
    new = None
    for number, line in lines:
        where = Where(file, number)
        if line.startswith(("!", "%")):
            read_command(line, where, code.installs, project.root)
        elif _CUDA_EXTENSION.search(line):
            code.found.compiles_cuda.append(where)
        elif not new and _F_STRING.search(line):
            new = Statement("python", SpecifierSet(">=3.6"), where, "an f-string")
    old = old or _python2_syntax(file, text, lines)
    code.builds_models_in.update(
        name
        for name, row in signs().items()
        if row.builds_a_model and imported & set(row.imports)
        if any(re.search(row.builds_a_model, line) for _, line in lines)
    )
    code.python2 += [old] if old else []
    code.python3 += [new] if new and not old else []


def _python2_syntax(file: str, text: str, lines: list[tuple[int, str]]) -> Statement | None:
    number = next((number for number, line in lines if _PYTHON2_SYNTAX.match(line)), None)
    # A docstring may hold such a line, and Cython keeps the old syntax.
    if number is None or file.endswith(".pyx") or (file.endswith(".py") and parse_python(text)):
        return None
    return Statement("python", within("2.7"), Where(file, number), "Python 2 syntax")
