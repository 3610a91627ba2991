"""Clones a git URL for the user to work in, into a folder of its name under the current one."""

import os
import re
from pathlib import Path

from cudakiln.errors import BadInput, KilnError, OutOfReach
from cudakiln.fetch.git import Git
from cudakiln.fetch.git_urls import GitUrl, parse_git_url
from cudakiln.files import partial_beside
from cudakiln.progress import Progress
from cudakiln.settings import Settings


def clone_here(
    settings: Settings, text: str, progress: Progress, *, may_clone: bool = True
) -> Path:
    """Returns the clone's folder. One that is there already is used as it is."""
    url = parse_git_url(text)
    assert url is not None
    # These do not quote the URL: after a slash in a password, the rest of it passes for the path.
    if re.search("://[^/]+/.*@", text):
        raise BadInput(
            "A git URL takes no @ after its host.\n"
            "In a password, write / as %2F. For a branch or a commit, clone it yourself."
        )
    if url.name in ("", ".", "..", ".git"):
        raise BadInput("This git URL names no repository. Give the one that `git clone` takes.")
    folder, git = Path(url.name), Git(settings, url)
    if os.path.lexists(folder):
        if not _is_clone_of(git, folder, url):
            raise BadInput(
                f"./{folder} is there already, and is not a clone of {url}.\n"
                "Move it away, or work in another folder."
            )
        progress.note(f"./{folder} is a clone of {url} already, and is used as it is.")
    elif not may_clone:
        raise BadInput(f"--dry-run writes nothing, so {url} is not cloned. Clone it first.")
    elif not os.access(".", os.W_OK):
        raise BadInput(f"{url} cannot be cloned, as you cannot write to the current folder.")
    else:
        progress.step(f"Cloning {url} into ./{folder}")
        _clone(git, url, folder, progress)
    return folder


def _is_clone_of(git: Git, folder: Path, url: GitUrl) -> bool:
    if not (folder / ".git").exists():
        return False
    saved = git.run(folder, "config", "--local", "--get", "remote.origin.url", ok=1).strip()
    origin = parse_git_url(f"file://{saved}" if saved.startswith("/") else saved)
    return origin is not None and origin.repository == url.repository


def _clone(git: Git, url: GitUrl, folder: Path, progress: Progress) -> None:
    """Clones with the whole history, by which `init` dates the code. It appears only when done."""
    git.permit(str(url))
    with partial_beside(folder.absolute()) as made:
        made.mkdir()
        git.run(made, "clone", "--quiet", "--origin=origin", "--", str(url), ".")
        if not git.run(made, "rev-parse", "-q", "--verify", "HEAD", ok=1):
            raise OutOfReach(
                f"{url} has no default branch. It is empty, or a login page answers for it."
            )
        try:
            git.submodules(made)
        except KilnError as error:  # old projects' have often moved, and many scripts need none
            progress.warn(
                f"./{folder} lacks submodules. {error}\n"
                "To try again, run `git submodule update --init --recursive` in it."
            )
        made.rename(folder)
