"""Follows a Dockerfile's instructions, to tell what its last stage holds."""

import glob
import posixpath
import re
from bisect import bisect_right
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from e2b_dockerfile_utils import DockerfileInstruction as Instruction
from e2b_dockerfile_utils import DockerfileSyntaxError, parse_dockerfile_ast

from cudakiln.infer.evidence import Entry, Evidence, Statement
from cudakiln.infer.notes import Notes, Where
from cudakiln.infer.project import Project
from cudakiln.infer.readers import variables
from cudakiln.infer.readers.addresses import repository_of
from cudakiln.infer.readers.base_images import read_base_image
from cudakiln.infer.readers.commands import (
    Session,
    installs_packages,
    line_finder,
    read_configuration,
)
from cudakiln.infer.readers.interpreter import Sign, is_conda_installer
from cudakiln.infer.readers.places import Built, Places, Written
from cudakiln.infer.readers.shell import Command, expand
from cudakiln.infer.readers.specs import tidy

_HOLDS_PACKAGES = re.compile(
    r"-packages|env\b|envs|conda|mamba|\.local|wheel|\.whl|python|/install\b|^/(?:usr(?:/local)?|opt)?/?$"
)
_AUTOMATIC = {"TARGETARCH": "amd64", "TARGETOS": "linux", "TARGETPLATFORM": "linux/amd64"}
_BY_RUN = "`cudakiln run` mounts the project, and sets the user and the command"
_MOST_ERRORS = 20
_MOST_STAGES = 100
_MOST_COPIED = 200  # a pattern may match a data set


@dataclass
class Stage(Session):
    """An image so far."""

    env: dict[str, Entry] = field(default_factory=dict)
    image: Evidence = field(default_factory=Evidence)  # what its base states
    released: tuple[date, Where] | None = None  # its base
    made_of: set[Where] = field(default_factory=set)  # the FROM of each stage that it draws on


def read_dockerfile(project: Project, file: str) -> Stage:
    notes = Notes()
    text = tidy(project.text(file, notes))
    instructions, escape = _parse(text, file, notes)
    reader = _Reader(project, file, text.split("\n"), escape, _empty_stage(project))
    for instruction in instructions:
        reader.read(instruction)
    stage = reader.stage
    for start in reader.starts:
        if start not in stage.made_of:
            notes.left_out(start, "this stage", "no package of its reaches the last one")
    stage.found.notes.extend(notes)
    _finish(stage)
    return stage


def _empty_stage(project: Project) -> Stage:
    return Stage(Evidence(), Places(project.root), in_order=True, variables=dict(_AUTOMATIC))


def _parse(text: str, file: str, notes: Notes) -> tuple[list[Instruction], str]:
    """The instructions and the escape character. A line that Docker would refuse is left out."""
    lines = text.split("\n")
    for _ in range(_MOST_ERRORS):
        try:
            tree = parse_dockerfile_ast("\n".join(lines))
        except DockerfileSyntaxError as error:
            if not error.line or error.line > len(lines) or not lines[error.line - 1]:
                break
            notes.left_out(Where(file, error.line), "this line", "Docker would refuse it")
            lines[error.line - 1] = ""
        else:
            return tree.instructions, tree.escape_token
    notes.say(Where(file), "Not read: Docker would refuse it.")
    return [], "\\"


def _finish(stage: Stage) -> None:
    """Puts the weaker statements last, and names what never came to be installed."""
    found = stage.found
    if stage.python.statement and not any(d.name == "python" for d in found.dependencies):
        found.statements.insert(0, stage.python.statement)
    first: dict[object, Statement] = {}  # apt states one CUDA with each of its libraries
    for each in found.statements + stage.image.statements:
        first.setdefault((each.subject, each.specifier), each)
    found.statements = list(first.values())
    for clone in stage.places.clones:
        if not clone.installed:
            name = repository_of(clone.requirement("."))
            stage.steps.append(Entry(f"the clone of {name}", clone.where))
    for name, entry in list(stage.env.items()):
        if reason := variables.reason_to_leave_out(name, entry.text):
            found.notes.left_out(entry.where, name, reason)
            del stage.env[name]
        elif (value := variables.in_image(name, entry.text)) != entry.text:
            found.notes.changed(entry.where, f"Took {value} for", name, "the image's only locale")
            stage.env[name] = Entry(value, entry.where)


@dataclass
class _Reader:
    project: Project
    file: str
    lines: list[str]
    escape: str
    stage: Stage
    stages: dict[str, Stage] = field(default_factory=dict)  # by name and by number
    starts: list[Where] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=_AUTOMATIC.copy)  # before the first FROM

    def read(self, instruction: Instruction) -> None:
        where, stage = Where(self.file, instruction.start_line), self.stage
        match instruction.name:
            case "FROM" if instruction.args and len(self.starts) < _MOST_STAGES:
                self._from(instruction.args, where)
            case "ARG":
                self._arg(instruction.args, where)
            case "ENV":
                self._env(instruction)
            case "RUN":
                self._run(instruction, where)
            case "COPY" | "ADD" if instruction.args[1:]:
                self._copy(instruction, where)
            case "WORKDIR":
                stage.places.cwd = stage.places.absolute(self._expand("".join(instruction.args)))
                stage.found.notes.left_out(where, "WORKDIR", _BY_RUN)
            case "USER" | "CMD" | "ENTRYPOINT" | "VOLUME":
                stage.found.notes.left_out(where, instruction.name, _BY_RUN)
            case "ONBUILD":
                stage.found.notes.left_out(where, "ONBUILD", "it is for images built on this one")
            case name:
                stage.found.notes.left_out(where, name, "it installs nothing")

    def _expand(self, text: str) -> str:
        return expand(text, self.stage.variables if self.starts else self.arguments, self.escape)

    def _from(self, words: list[str], where: Where) -> None:
        reference = expand(words[0], self.arguments, self.escape)
        if parent := self.stages.get(reference.lower()):
            stage = deepcopy(parent)
        else:
            stage = _empty_stage(self.project)
            base = read_base_image(reference, where, stage.found)
            stage.image.statements, stage.found.statements = stage.found.statements, []
            stage.python.system = base.system_python
            sign = Sign.IMAGE if base.has_own_python else Sign.SYSTEM
            version = base.python if base.has_own_python else base.system_python
            stage.python.read_version(sign, version, where, f"the base image has {version}")
            stage.released = (base.released, where) if base.released else None
        stage.made_of.add(where)
        self.stage = self.stages[str(len(self.starts))] = stage
        self.stages.update({name.lower(): stage for name in words[2:3]})
        self.starts.append(where)

    def _arg(self, words: list[str], where: Where) -> None:
        scope = self.stage.variables if self.starts else self.arguments
        for word in words:
            name, has_default, default = word.partition("=")
            value = self._expand(default) if has_default else self.arguments.get(name)
            if value is not None and not variables.is_private(name):
                scope[name] = value
                read_configuration(f"{name}={value}", where, self.stage.found)

    def _env(self, instruction: Instruction) -> None:
        words, stage, place = instruction.args, self.stage, self._line_finder(instruction)
        values = {
            name: self._expand(value) for name, value in zip(words[::3], words[1::3], strict=True)
        }
        for name, value in values.items():
            at = place(instruction.original.find(f"{name}="))
            stage.env[name] = Entry(value, at)
            read_configuration(f"{name}={value}", at, stage.found)
            if not variables.is_private(name):
                stage.variables[name] = value

    def _run(self, instruction: Instruction, where: Where) -> None:
        stage, text = self.stage, "".join(instruction.args)
        kept = stage.places.cwd, dict(stage.variables)
        for flag in instruction.flags:
            self._mount(flag, where)
        if instruction.json:
            did_something = stage.read(Command(tuple(instruction.args), where))
        elif instruction.heredocs:
            did_something = self._run_heredoc(instruction, where)
        else:
            place, start = self._line_finder(instruction), instruction.original.rfind(text)
            did_something = bool(stage.run(text, lambda offset: place(start + offset)))
        if not did_something and installs_packages(text):
            stage.steps.append(Entry("an install behind a test or a $(...)", where))
        elif not did_something:
            stage.found.notes.left_out(where, "RUN", "housekeeping that the image does not need")
        stage.places.cwd, stage.variables = kept
        stage.places.stack.clear()

    def _run_heredoc(self, instruction: Instruction, where: Where) -> bool:
        first, text = instruction.heredocs[0], "".join(instruction.args)
        body = Where(self.file, instruction.end_line - first.content.count("\n"))
        if re.fullmatch(r"(?:\S*sh(?: -\w+)* )?<<\S+(?: \S*sh(?: -\w+)*)?", text.strip()):
            return bool(self.stage.run(first.content, line_finder(first.content, body)))
        if target := re.search(r"\bcat\b[^>]*> *(\S+)", text):
            self.stage.places.put(self._expand(target[1]), Written(first.content, body))
        return bool(self.stage.run(re.sub(r"<<\S+", "", text), lambda _: where))

    def _mount(self, flag: str, where: Where) -> None:
        options = dict(each.partition("=")[::2] for each in flag.partition("=")[2].split(","))
        target = options.get("target") or options.get("dst")
        if target and options.get("type", "bind") == "bind":
            source = options.get("source") or options.get("src", ".")
            if "from" in options:
                self._copy_from(options["from"], source, target, where)
            else:
                self._copy_in(source, target)

    def _copy(self, instruction: Instruction, where: Where) -> None:
        *sources, target = (self._expand(word) for word in instruction.args)
        stage = self.stage
        flags = dict(flag.partition("=")[::2] for flag in instruction.flags)
        for source in sources:
            name = posixpath.basename(source)
            inside = posixpath.join(target, name) if _is_folder(target, sources) else target
            if "--from" in flags:
                self._copy_from(self._expand(flags["--from"]), source, target, where)
            elif instruction.heredocs:
                text = instruction.heredocs[0].content
                stage.places.put(target, Written(text, Where(self.file, where.line + 1)))
                stage.steps.append(Entry(f"the file {posixpath.basename(target)}", where))
            elif repository := re.fullmatch(r"(\S+[:/]\S+\.git)(?:#([^:]*))?", source):
                stage.clone(repository[1], repository[2] or "", target, where)
            elif "://" in source:
                stage.places.put(inside, source)
                stage.steps.append(Entry("ADD of a download", where))
            else:
                self._copy_in(source, target)
                stage.found.notes.left_out(where, instruction.name, _BY_RUN)
            if is_conda_installer(name):
                stage.python.read_installer(name, where, stage.found)

    def _copy_in(self, source: str, target: str) -> None:
        """The build context is the project or the Dockerfile's folder, so both are laid down."""
        root, places = self.project.root, self.stage.places
        contexts = [root, (root / self.file).parent]
        pattern = posixpath.normpath(f"/{source}").lstrip("/")
        for context in reversed(contexts) if not pattern else contexts:
            for path in _matches(context, pattern):
                places.put(target, path)
                if path.is_file():  # the target may be a folder
                    places.put(posixpath.join(target, path.name), path)

    def _copy_from(self, name: str, source: str, target: str, where: Where) -> None:
        stage, other = self.stage, self.stages.get(name.lower())
        if other is None or other is stage or not _HOLDS_PACKAGES.search(source):
            content, inner = other.places.find(source) if other else (None, "")
            if content is not None and inner == ".":
                stage.places.put(target, content)
            stage.steps.append(Entry(f"COPY --from of {posixpath.basename(source) or '/'}", where))
            return
        stage.places.put(target, Built())
        if other.made_of <= stage.made_of:
            return
        stage.made_of |= other.made_of
        if other.found.apt:
            other.found.notes.left_out(where, "that stage's apt packages", "they are not copied")
        stage.found.dependencies += other.found.dependencies
        stage.found.statements += other.found.statements
        stage.found.indexes += other.found.indexes
        stage.found.notes.extend(other.found.notes)
        stage.image.statements += other.image.statements
        stage.lists += other.lists
        stage.constraints += other.constraints
        stage.steps += other.steps
        stage.scripts += other.scripts
        stage.released = stage.released or other.released
        if other.python.sign > stage.python.sign:
            stage.python = deepcopy(other.python)

    def _line_finder(self, instruction: Instruction) -> Callable[[int], Where]:
        """Gives the line of an offset in an instruction whose lines were joined."""
        offsets, numbers, offset = [0], [instruction.start_line], 0
        for number in range(instruction.start_line, instruction.end_line + 1):
            piece = self.lines[number - 1].strip().removesuffix(self.escape).strip()
            if piece and piece[0] != "#" and (at := instruction.original.find(piece, offset)) >= 0:
                offsets.append(at)
                numbers.append(number)
                offset = at + len(piece)
        return lambda at: Where(self.file, numbers[bisect_right(offsets, max(at, 0)) - 1])


def _is_folder(target: str, sources: list[str]) -> bool:
    return target.endswith(("/", ".")) or len(sources) > 1


def _matches(context: Path, pattern: str) -> list[Path]:
    found = glob.glob(pattern or ".", root_dir=context)  # noqa: PTH207  # Path.glob refuses some
    return [context / each for each in sorted(found)[:_MOST_COPIED]]
