"""What the commands of a Dockerfile, a script, a README or a notebook install. None is run."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from cudakiln.errors import BadInput
from cudakiln.files import read_foreign_text
from cudakiln.infer.evidence import Entry, Evidence, Origin
from cudakiln.infer.notes import Where
from cudakiln.infer.project import SIZE_LIMIT
from cudakiln.infer.readers.apt import read_apt_package
from cudakiln.infer.readers.command_lines import (
    arguments,
    from_program,
    is_housekeeping,
    step_name,
    subcommand,
    unwrapped,
)
from cudakiln.infer.readers.installs import Installer
from cudakiln.infer.readers.interpreter import Interpreter, Sign, is_conda_installer
from cudakiln.infer.readers.places import Clone, Places
from cudakiln.infer.readers.shell import Command, Script
from cudakiln.infer.readers.shell_tables import shell_tables
from cudakiln.infer.readers.specs import tidy

# As a variable, by `pip config set` or `conda config --add`, or as a line of pip.conf.
_SETTING = re.compile(
    r"(?:\b(?:PIP|UV)_(?:(?:EXTRA_)?INDEX_URL|FIND_LINKS)[= ]"
    r"|(?:^\s*|\b(?:global|install)\.|\\n)(?:(?:extra.)?index.url|find.links)(?:\s*=|(?<=\S) )"
    r"""|(?P<conda>--(?:add|append|prepend) channels ))"""
    r"""\s*["']?(?P<address>[^\s"'`]*[/$][^\s"'`]*)"""
)
_INSTALLS = re.compile(r"\b(?:pip[\d.]*|conda|mamba|micromamba) (?:-\S+ )*(?:install|create) ")
_SHELLS = ("sh", "bash", "zsh", "dash", "source", ".")
_MANAGERS = {"poetry": "pyproject.toml", "pdm": "pyproject.toml", "pipenv": "Pipfile"}
_MOST_SCRIPTS = 20


def read_command(line: str, where: Where, found: Evidence, folder: Path) -> bool:
    """Adds what the install commands in `line` ask for, and says whether there was one."""
    if not installs_packages(line):
        return False
    session = Session(found, Places.in_project(folder, folder))
    session.run(line.lstrip("!%$ "), lambda _: where)
    return True


def installs_packages(line: str) -> bool:
    return _INSTALLS.search(" ".join(line.split())) is not None


def read_configuration(line: str, where: Where, found: Evidence) -> None:
    """Adds the indexes that `line` sets for every later command."""
    for setting in _SETTING.finditer(line):
        found.indexes.append(Origin(setting["address"], where, conda=bool(setting["conda"])))


def line_finder(text: str, first: Where) -> Callable[[int], Where]:
    """Gives the line of an offset in `text`, which starts on the line `first`."""
    ends = [end.end() for end in re.finditer("\n", text)]
    return lambda offset: Where(first.file, first.line + bisect_right(ends, offset))


@dataclass
class Session(Installer):
    """A shell, and what its commands have done so far."""

    variables: dict[str, str] = field(default_factory=dict)
    python: Interpreter = field(default_factory=Interpreter)
    scripts: list[str] = field(default_factory=list)  # the project's, which it has run
    _depth: int = 0

    def run(self, text: str, place: Callable[[int], Where], folder: str = ".") -> list[Command]:
        """Reads a script, and returns those of its commands that are not mere housekeeping."""
        if self._depth > _MOST_SCRIPTS:  # a variable may hold the `sh -c` that runs it
            return []
        self._depth += 1
        commands = Script(text, place, self.variables, folder).commands()
        done = [command for command in commands if self.read(command)]
        self._depth -= 1
        return done

    def run_file(self, file: str, folder: str = ".") -> None:
        self.scripts.append(file)
        try:
            text = tidy(read_foreign_text(self.places.root / file, limit=SIZE_LIMIT))
        except BadInput as error:
            self.found.notes.say(Where(file), f"Not read. {error}")
        else:
            self.run(text, line_finder(text, Where(file, 1)), folder)

    def read(self, command: Command) -> bool:
        """Reads one command. False where it is mere housekeeping."""
        for line in " ".join(command.words).split("\n"):
            read_configuration(line, command.where, self.found)
        command = unwrapped(command)
        if not command.words or is_housekeeping(command):
            self.python.read_link(command)
            return False
        if command.skipped:
            if command.program in ("cd", "pushd", "popd", "export"):
                return False
            self.steps.append(Entry(f"{step_name(command)} (in another branch)", command.where))
            return True
        program = re.sub(r"(?<=^pip)[\d.]+$|(?<=^python)[\d.]+$", "", command.program)
        return _PROGRAMS.get(program, Session._other)(self, command)

    def _step(self, command: Command) -> bool:
        self.steps.append(Entry(step_name(command), command.where))
        return True

    def _other(self, command: Command) -> bool:
        return self._script(command) or self._step(command)

    def _change_folder(self, command: Command) -> bool:
        places = self.places
        if command.program == "popd" or command.words[1:] == ("-",):
            places.cwd = places.stack.pop() if places.stack else places.cwd
            return False
        if command.program == "pushd" or not places.stack:
            places.stack.append(places.cwd)
        places.cwd = places.absolute(command.words[-1] if command.words[1:] else "~")
        return False

    def _pip(self, command: Command) -> bool:
        self.python.read_program(command)
        verb, rest = subcommand(command, shell_tables().pip_options)
        if verb in ("install", "wheel"):
            self.install(rest)
        elif verb == "uninstall":
            self.uninstall(rest)
        elif verb in ("download", "sync"):
            self._step(command)
        return verb in ("install", "wheel", "uninstall", "download", "sync")

    def _conda(self, command: Command) -> bool:
        verb, rest = subcommand(command, shell_tables().conda_options)
        if verb == "run":
            return self.read(from_program(rest, shell_tables().conda_options))
        if verb == "env":
            verb, rest = subcommand(rest, frozenset())
            options = arguments(rest.words, ("-f", "--file"))
            file = next((v for o, v in options if o in ("-f", "--file")), "environment.yml")
            if verb in ("create", "update"):
                self.install_list(file, command.where, self.found)
        elif verb in ("install", "create"):
            self.install(rest, conda=True)
        elif verb in ("remove", "uninstall"):
            self.uninstall(rest)
        elif verb in ("develop", "build") or (verb in ("update", "upgrade") and _updates(rest)):
            self._step(command)
        else:
            return False
        return True

    def _apt(self, command: Command) -> bool:
        verb, rest = subcommand(command, shell_tables().apt_options)
        names = [w for option, w in arguments(rest.words, shell_tables().apt_options) if not option]
        if verb in ("remove", "purge") and self.in_order:
            self.found.apt = [each for each in self.found.apt if each.text not in names]
        if verb == "build-dep":
            return self._step(command)
        for word in names if verb == "install" else ():
            if "$" in word.partition("=")[0] or word.endswith(".deb"):
                self.steps.append(Entry("an apt package that is not known", rest.place(word)))
            else:
                self.python.read_apt(word, rest.place(word))
                read_apt_package(word, rest.place(word), self.found)
        return verb == "install"

    def _git(self, command: Command) -> bool:
        options = shell_tables().git_options
        verb, rest = subcommand(command, options)
        given = list(arguments(command.words[1:], options))
        words = [word for option, word in arguments(rest.words, options) if not option]
        clone, _ = self.places.find(dict(given).get("-C", "."))
        if verb == "clone" and words:
            address = words[0].removeprefix("git+").partition("?")[0]  # a query may be a token
            name = address.rstrip("/").rpartition("/")[2].removesuffix(".git")
            ref = dict(given).get("-b") or dict(given).get("--branch", "")
            self.clone(address, ref, words[1] if words[1:] else name, command.where)
        elif verb in ("checkout", "reset", "switch") and isinstance(clone, Clone):
            ref = words[0] if words else dict(given).get("-b", "")
            if "$" in ref or ref == "FETCH_HEAD" or "--" in rest.words:
                return self._step(command)
            clone.ref = re.sub(r"^(?:origin|(?:refs/)?tags)/", "", ref) or clone.ref
        elif verb in ("config", "submodule", "lfs", "fetch", "pull", "log", "status"):
            return False
        else:
            self._step(command)
        return True

    def clone(self, address: str, ref: str, folder: str, where: Where) -> None:
        if self.places.is_project(address):
            self.places.put(folder, self.places.root)
            if self.in_order:
                self.found.notes.left_out(where, "git clone", "`cudakiln run` mounts the project")
        elif "$" in re.sub(r"(?<=://)[^/]*@", "", address):
            self.steps.append(Entry("git clone", where))
        else:
            if "$" in ref:
                self.found.notes.changed(where, "Unpinned", "git clone", "its version is not known")
            self.places.put(folder, Clone(address, where, "" if "$" in ref else ref))

    def _download(self, command: Command) -> bool:
        address = next((word for word in command.words if "://" in word), "")
        file = posixpath.basename(address.partition("?")[0])
        to_file = ("-O", "--output-document") if command.program == "wget" else ("-o", "--output")
        target = next((v for o, v in arguments(command.words, to_file) if o in to_file), "")
        if file:
            self.places.put(command.writes or target or file, address)
        if is_conda_installer(file):
            self.python.read_installer(file, command.where, self.found)
            return True
        return not _is_tool(file) and (file.endswith(".whl") or self._step(command))

    def _python(self, command: Command) -> bool:
        script, rest = subcommand(command, frozenset(("-W", "-X")))
        if posixpath.basename(script) == "setup.py" and {"install", "develop"} & set(rest.words):
            named = Evidence(notes=self.found.notes)
            self.package(posixpath.dirname(script) or ".", command.where, named, editable=True)
            for dependency in named.dependencies:
                self.add(dependency)
            return True
        if not script and (command.piped or "-" in command.words):  # its code is on standard input
            return not any(map(_is_tool, command.piped)) and self._step(command)
        if not script or _is_tool(script) or script in ("venv", "virtualenv", "ensurepip"):
            self.python.read_program(command)
            return False
        return self._step(command)

    def _shell(self, command: Command) -> bool:
        script, rest = subcommand(command, frozenset(("-o",)))
        if any(re.fullmatch(r"-\w*c", word) for word in command.words[1:4]):
            return bool(self.run(script, lambda _: command.place(script)))
        if re.search(r"activate$|conda\.sh$|bashrc$|profile$", script):
            return False
        return self._script(replace(rest, words=(script,))) or self._step(command)

    def _evaluate(self, command: Command) -> bool:
        """Reads the text of `eval`, or of `su -c`. That of a `$(...)` mostly sets up a shell."""
        given = dict(arguments(command.words[1:], ("-c",)))
        text = " ".join(command.words[1:]) if command.program == "eval" else given.get("-c", "")
        return not text.startswith("$") and bool(self.run(text, lambda _: command.where))

    def _script(self, command: Command) -> bool:
        """Reads the script that a command runs, if it is the project's own or conda's installer."""
        path = command.words[0]
        content, _ = self.places.find(path)
        if is_conda_installer(content if isinstance(content, str) else path):
            self.found.notes.left_out(command.where, "conda's installer", "the image has its own")
            return True
        file = self.places.project_file(path) if path.endswith((".sh", ".bash")) else None
        if file is None or file in self.scripts or len(self.scripts) > _MOST_SCRIPTS:
            return False
        cwd = self.places.cwd
        self.run_file(file, posixpath.dirname(self.places.absolute(path)))
        self.places.cwd = cwd
        return True

    def _manager(self, command: Command) -> bool:
        verb, rest = subcommand(command, frozenset())
        if verb == "run":
            return self.read(rest)
        if verb in ("install", "sync", "export") and all(w[0] == "-" for w in rest.words):
            self.install_list(_MANAGERS[command.program], command.where, self.found)
            return True
        return verb != "config" and self._step(command)

    def _pyenv(self, command: Command) -> bool:
        for word in command.words[2:]:
            self.python.read_version(Sign.CHOSEN, word, command.where, f"pyenv {word}")
        return False

    def _move(self, command: Command) -> bool:
        paths = [word for word in command.words[1:] if not word.startswith("-")]
        content, inner = self.places.find(paths[0]) if len(paths) == 2 else (None, "")
        if content is None or inner != ".":
            return self._step(command)
        self.places.put(paths[1], content)
        return self._step(command) if isinstance(content, Path) else False


_PROGRAMS: dict[str, Callable[[Session, Command], bool]] = {
    **dict.fromkeys(("pip", "mim"), Session._pip),  # OpenMMLab's mim passes its words to pip
    "git": Session._git,
    "python": Session._python,
    "pyenv": Session._pyenv,
    "export": lambda *_: False,
    **dict.fromkeys(("cd", "pushd", "popd"), Session._change_folder),
    **dict.fromkeys(("conda", "mamba", "micromamba"), Session._conda),
    **dict.fromkeys(("apt", "apt-get", "aptitude", "apt-fast"), Session._apt),
    **dict.fromkeys(("wget", "curl"), Session._download),
    **dict.fromkeys(("mv", "cp"), Session._move),
    **dict.fromkeys(("eval", "su"), Session._evaluate),
    **dict.fromkeys(_SHELLS, Session._shell),
    **dict.fromkeys(_MANAGERS, Session._manager),
}


def _updates(command: Command) -> bool:
    """Whether `conda update` names a package other than conda's own tools."""
    words = arguments(command.words, shell_tables().conda_options)
    return any(not option and word not in ("conda", "pip") for option, word in words)


def _is_tool(file: str) -> bool:
    return is_conda_installer(file) or bool(re.search(r"get-pip\.py$|\.(?:pub|gpg|asc)$", file))
