"""Which of the Pythons that a Dockerfile brings is the one that its code runs on."""

import re
from dataclasses import dataclass
from enum import IntEnum

from cudakiln.infer.evidence import Dependency, Evidence, Statement
from cudakiln.infer.notes import Where
from cudakiln.infer.readers.apt import INTERPRETER
from cudakiln.infer.readers.base_images import look_up
from cudakiln.infer.readers.shell import Command
from cudakiln.infer.versions import python_in_label, within

_INSTALLER = re.compile(
    r"(?P<name>(?:ana|mini)conda[23]?|miniforge3?|mambaforge)[-_](?P<tag>[^/]*)\.sh$", re.IGNORECASE
)


class Sign(IntEnum):
    """What shows a Python, the weakest first."""

    NONE = 0
    SYSTEM = 1
    APT_2 = 2
    APT_3 = 3
    APT_PIP_2 = 4
    APT_PIP_3 = 5
    APT_NUMBERED = 6
    IMAGE = 7
    INSTALLER = 8
    CHOSEN = 9


def is_conda_installer(file: str) -> bool:
    return _INSTALLER.search(file) is not None


@dataclass
class Interpreter:
    system: str = ""  # the version of the OS's python3
    sign: Sign = Sign.NONE
    statement: Statement | None = None

    def read_version(self, sign: Sign, text: str, where: Where, why: str) -> None:
        """Takes the version that `text` starts with. Where there is none, the Python is unknown."""
        if sign >= self.sign:
            version = re.match(r"[23]\.\d+", text)
            hint = sign not in (Sign.APT_NUMBERED, Sign.CHOSEN)
            self.sign = sign
            self.statement = (
                Statement("python", within(version[0]), where, why, hint) if version else None
            )

    def read_apt(self, package: str, where: Where) -> None:
        parts = INTERPRETER.fullmatch(package.partition("=")[0])
        if not parts or parts["part"] not in (None, "dev", "pip", "venv", "minimal", "full"):
            return
        version, by_pip = parts["version"] or "2", parts["part"] == "pip"
        if version == "3":
            why = f"{package} is {self.system} there"
            self.read_version(Sign.APT_PIP_3 if by_pip else Sign.APT_3, self.system, where, why)
        elif version in ("2", "2.7"):
            self.read_version(Sign.APT_PIP_2 if by_pip else Sign.APT_2, "2.7", where, package)
        else:
            self.read_version(Sign.APT_NUMBERED, version, where, package)

    def read_program(self, command: Command) -> None:
        """Reads a call of pip3.7, or of `python3.7 -m venv`."""
        if version := re.search(r"[23]\.\d+$", command.program):
            self.read_version(Sign.CHOSEN, version[0], command.where, f"python{version[0]}")
        elif command.program.endswith("3") and self.sign in (Sign.APT_2, Sign.APT_PIP_2):
            why = f"python3 is {self.system} there"
            self.read_version(Sign.APT_PIP_3, self.system, command.where, why)

    def read_link(self, command: Command) -> None:
        """Reads a command that makes python3.7 the default."""
        versions = re.findall(r"bin/python([23]\.\d+)\b", " ".join(command.words))
        if versions and command.program in ("ln", "update-alternatives") and not command.skipped:
            self.read_version(Sign.CHOSEN, versions[0], command.where, f"python{versions[0]}")

    def read_installer(self, file: str, where: Where, found: Evidence) -> None:
        parts = _INSTALLER.search(file)
        assert parts is not None
        name = re.sub(r"conda$", "conda2", parts["name"].lower())
        known, label = look_up(f"continuumio/{name}", parts["tag"]), python_in_label(parts["tag"])
        version = str(label).removeprefix("==") if label else known.python
        self.read_version(Sign.INSTALLER, version, where, file)
        found.dependencies += [
            Dependency(each, where, conda=True, from_image=True) for each in known.brings.split()
        ]
