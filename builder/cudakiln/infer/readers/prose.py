"""What a README says about versions and packages."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache

from packaging.specifiers import SpecifierSet

from cudakiln.infer.evidence import Dependency, Evidence, Statement, normalise
from cudakiln.infer.notes import Where
from cudakiln.infer.project import Project
from cudakiln.infer.readers.claims import Passage
from cudakiln.infer.readers.commands import Session, installs_packages, read_configuration
from cudakiln.infer.readers.places import Places
from cudakiln.infer.readers.requirements import logical_lines
from cudakiln.infer.readers.specs import read_range, tidy
from cudakiln.infer.tables import packages, signs
from cudakiln.infer.versions import to_version

_LINK = re.compile(r"\[([^][]*)\]\([^()]*\)")
_REPOSITORY = re.compile(r"https://git(?:hub|lab)\.com/[\w.-]+/[\w.-]*\w", re.ASCII)
_BADGE = re.compile(r"shields\.io/badge/(\w+)-([\w.%+]+)-")
_PLATFORM = {"python": "python", "cuda": r"cuda(?:[ -]?toolkit)?", "cudnn": "cudnn"}
_VERSION = (
    r"(?:[\s:(|,_/'\"-]|with|version|ver\.|release|is\b|library|framework|gpu|support)*?"
    r"(?P<operator>[<>=~]=?|at least)?\s*[vr]?\.?(?P<version>\d+(?:\.(?:\d+|[x*])){0,2})"
    r"(?!\d|\.\d|[a-z]\b|%|\)\s*\w+ install)"
    # In prose a + also joins two things, as in "1.15+keras2", so only these count as labels.
    r"(?:\+(?P<label>cu\d+|(?:nv|rocm)\d[\w.]*\w))?"
    r"(?:(?: ?~ ?|-| to )(?P<last>\d+\.\d+)(?:\.[\dx]+)?)?"
    r"(?P<later>\+|\)? ?(?:or|and) (?:any )?(?:later|higher|newer|above|greater|up))?"
)
_ANY_PACKAGE = re.compile(rf"(?<![\w/.-])(?P<name>[a-z][\w-]*[a-z\d](?![\w-])){_VERSION}")
# A command begins its line or a span of code. In a sentence, the words after it are no packages.
_TYPED_COMMAND = re.compile(
    r"(?:^[\s$>%!*+#-]*|^\s*\d+[.)] |^\([\w-]+\) |`|<code>|: )(?:\$ )?"
    r"(?P<command>(?:sudo (?:-\w )?|[A-Z_]+=\S+ )*"
    r"(?:pip[\d.]*|conda|mamba|micromamba|uv|apt(?:-get)?|git|cd|export|python[\d.]*(?= [-a-z]))"
    r" .*?)(?=`|</|$)"
)
_FENCE = re.compile(r"\s*(?:```|~~~)")
_HEADING = re.compile(r"#+ .*|\*\*[^*]*\*\*:?\s*|[^.]*:\s*")
_LISTED_PACKAGE = re.compile(
    r"(?:[\s+-]*|\d+[.)] )(?P<name>[\w-]+?)"
    r"(?:(?:-| ?[( ]?)(?P<range>(?:[<>=]=|=)? ?\d+(?:\.\d+)*\+?)\)?)?(?: \(.*)?[,.]?"
)
_LIST_ITEM = re.compile(r"\s*(?:[*+-]|\d+[.)])\s(?!\[[^]]*\]\(#)")  # not of a table of contents
_YEAR = re.compile(r"""\byear\s*=\s*[{"]?\s*(20[123]\d)\b""", re.IGNORECASE)
_MONTH = re.compile(  # in an arXiv number, or the tag of one of NVIDIA's framework images
    r"(?:arxiv(?:\.org/\w+/|:\s?)|nvcr\.io/nvidia/[a-z]+(?<!cuda):)([12]\d)\.?(0[1-9]|1[012])[.-]",
    re.IGNORECASE,
)
# PyPI has these names, but the number after one in a README is not that package's.
_NOT_PYPIS = ("arxiv", "blender", "docker", "mujoco", "redis", "unity")
_LONGEST_LINE = 2000


@cache
def _statements() -> dict[str, re.Pattern[str]]:
    words = _PLATFORM | {name: row.prose for name, row in signs().items() if row.packages}
    return {name: re.compile(rf"(?<![\w/.-])(?:{word}){_VERSION}") for name, word in words.items()}


def _lines(project: Project, file: str) -> Iterator[tuple[Where, str]]:
    for number, line in logical_lines(tidy(project.text(file))):
        if line.strip():
            yield Where(file, number), line[:_LONGEST_LINE]


def _words(line: str) -> str:
    """The line's plain words: in lower case, with no markup and no addresses."""
    badges = [f"{name} {text.replace('%2B', '+')}" for name, text in _BADGE.findall(line)]
    line = re.sub(r"https?://\S+|</?\w[^<>]*>|[*`]", "", _LINK.sub(r"\1", line))
    return " ".join(" ; ".join([line, *badges]).replace("&gt;", ">").lower().split())


def read_readme(project: Project, file: str, found: Evidence) -> None:
    folder = (project.root / file).parent
    session = Session(found, Places.in_project(project.root, folder))
    heading, last = "", (Where(file), "")
    for where, line in _lines(project, file):
        read_configuration(line, where, found)
        if _FENCE.match(line):
            session.places.cwd = folder.as_posix()
        if _read_commands(line, where, session):
            continue
        words, is_item = _words(line), bool(_LIST_ITEM.match(line))
        found.dependencies += _listed_packages(words, where, is_item)
        is_wrapped = last[0].line == where.line - 1 and not is_item and line[0].isalnum()
        _read_versions(Passage(heading, last[1] if is_wrapped else "", words), where, found)
        if _HEADING.fullmatch(line):
            heading = words
        elif re.fullmatch(r"[=~-]{3,}", words):
            heading = last[1]
        last = where, words


def _read_commands(line: str, where: Where, session: Session) -> bool:
    """Reads the commands that a line shows, and says whether one installs packages."""
    commands = [match["command"] for match in _TYPED_COMMAND.finditer(line)]
    for command in commands:
        session.run(command, lambda _: where)
    return any(map(installs_packages, commands))


def _read_versions(passage: Passage, where: Where, found: Evidence) -> None:
    for subject, pattern in _statements().items():
        for match in pattern.finditer(passage.words):
            if passage.claims(match):
                _add_statement(subject, match, where, found)
    for match in _ANY_PACKAGE.finditer(passage.words):
        specifier = _range(match, match["version"]) if "." in match["version"] else None
        is_program = match["name"] in (*packages().conda_to_apt, *_NOT_PYPIS)
        if specifier and not is_program and passage.claims(match):
            found.constraints.append(Dependency(normalise(match["name"]), where, specifier))


def _range(match: re.Match[str], version: str) -> SpecifierSet | None:
    last, first = to_version(match["last"] or ""), to_version(version)
    if last and first and not match["operator"] and last > first and last.major <= first.major + 1:
        return read_range(f">={first},<{last.major}.{last.minor + 1}")
    operator = ">=" if match["later"] or match["operator"] == "at least" else match["operator"]
    return read_range(f"{'=' if operator in (None, '==') else operator}{version}")


def _listed_packages(words: str, where: Where, is_item: bool) -> Iterator[Dependency]:
    """The well-known packages in an item of a list, or alone on a line with their version."""
    table = packages()
    for part in re.split(r", |,? and |versions? of ", words) if is_item else [words]:
        listed = _LISTED_PACKAGE.fullmatch(part)
        if not listed or not (is_item or "." in (listed["range"] or "")):
            continue
        name, versions = normalise(listed["name"]), (listed["range"] or "").strip()
        if table.is_known(name) or name in table.misnamed or name in table.unpublished:
            specifier = read_range(f"={versions}" if versions.isdigit() else versions, conda=True)
            yield Dependency(name, where, specifier or SpecifierSet())


def _add_statement(subject: str, match: re.Match[str], where: Where, found: Evidence) -> None:
    version = match["version"]
    if subject == "cuda" and version.isdigit():
        version += ".0" * (int(version) < 11)  # what "CUDA 9" meant in its day
    if subject == "cudnn" and version.isdigit() and len(version) == 4:
        version = f"{version[0]}.{version[1]}"  # cudnnGetVersion's 5105 is 5.1.5
    specifier = _range(match, version)
    if specifier is None:
        return
    if subject in _PLATFORM:
        found.statements.append(Statement(subject, specifier, where, match[0].strip()))
    else:
        package = signs()[subject].packages[0]
        label = match["label"] or ""
        found.dependencies.append(Dependency(package, where, specifier, build=label, label=label))


def mentions(project: Project, file: str) -> Iterator[tuple[str, Where]]:
    """Yields a framework's name and the place, for each line of the README that names it."""
    patterns = {name: re.compile(rf"\b(?:{row.prose})\b") for name, row in signs().items()}
    for where, line in _lines(project, file):
        words = _words(line) + " torch.ch" * ("//torch.ch" in line)
        if patterns["torch7"].search(words):
            words = re.sub(r"\btorch\b", "torch7", words)
        yield from ((name, where) for name, pattern in patterns.items() if pattern.search(words))


def repositories(project: Project, file: str) -> list[str]:
    return _REPOSITORY.findall(project.text(file))


def latest_date(project: Project, file: str) -> tuple[date, Where] | None:
    """When the newest paper or image that the file names came out."""
    months, years = [], []
    for where, line in _lines(project, file):
        months += [(date(2000 + int(y), int(m), 28), where) for y, m in _MONTH.findall(line)]
        years += [(date(int(year), 7, 1), where) for year in _YEAR.findall(line)]
    return max(months + years, default=None)
