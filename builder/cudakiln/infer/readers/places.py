"""Where a script's paths lead: to the project's files, to a clone, or to a download."""

import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from cudakiln.infer.evidence import normalise
from cudakiln.infer.notes import Where
from cudakiln.infer.readers.addresses import repository_of


@dataclass
class Clone:
    address: str
    where: Where
    ref: str = ""
    installed: bool = False

    def requirement(self, inner: str) -> str:
        """As pip names the package in its folder `inner`."""
        ref = f"@{self.ref}" if self.ref else ""
        return f"git+{self.address}{ref}" + (f"#subdirectory={inner}" if inner != "." else "")


@dataclass(frozen=True)
class Written:
    """A file that the Dockerfile spells out."""

    text: str
    where: Where  # of its first line


@dataclass(frozen=True)
class Built:
    """What an earlier stage made."""


# A path of the project's, a clone, a file's address, or one of the two above.
Content = Path | Clone | str | Written | Built


@dataclass
class Places:
    root: Path  # the project's
    cwd: str = "/"
    stack: list[str] = field(default_factory=list)  # of pushd
    _contents: list[tuple[str, Content]] = field(default_factory=list)

    @classmethod
    def in_project(cls, root: Path, folder: Path) -> "Places":
        """For commands that are typed in a folder of the project, where paths are the host's."""
        return cls(root, folder.as_posix(), _contents=[(root.as_posix(), root)])

    def absolute(self, path: str) -> str:
        path = re.sub(r"^(?:~|\$HOME\b)", "/root", re.sub(r"^\$PWD\b", ".", path))
        return posixpath.normpath(posixpath.join(self.cwd, path))

    def put(self, path: str, content: Content) -> None:
        self._contents.append((self.absolute(path), content))

    def find(self, path: str) -> tuple[Content | None, str]:
        """What holds `path`, and the rest of the path within that. A later copy hides an earlier.

        A path of the project's is given whole, and one that exists is preferred.
        """
        whole, missing = self.absolute(path), None
        for place, content in reversed(self._contents):
            inner = posixpath.relpath(whole, place)
            if inner.partition("/")[0] == "..":
                continue
            if not isinstance(content, Path):
                return content, inner
            if os.path.exists(content / inner):  # noqa: PTH110
                return content / inner, "."
            missing = content / inner
        return missing, "."

    def project_file(self, path: str) -> str | None:
        """The project's own name for the file at `path`."""
        file, _ = self.find(path)
        if isinstance(file, Path) and os.path.isfile(file):  # noqa: PTH113
            return file.relative_to(self.root).as_posix()
        return None

    @property
    def clones(self) -> list[Clone]:
        return [content for _, content in self._contents if isinstance(content, Clone)]

    def is_project(self, address: str) -> bool:
        """Whether a repository is the project itself, by its origin, folder or package."""
        name = repository_of(f"git+{address.removeprefix('git+')}")
        config = self.root / ".git" / "config"
        origins = config.read_text(errors="replace") if os.access(config, os.R_OK) else ""
        names = {
            re.sub(r"-(?:master|main)$", "", normalise(self.root.name)),
            *(repository_of(each) for each in re.findall(r"origin\"\]\s+url = (\S+)", origins)),
            *(normalise(each.parent.name) for each in self.root.glob("*/__init__.py")),
            *(normalise(each.parent.name) for each in self.root.glob("src/*/__init__.py")),
        }
        return name in names
