"""A git repository at one commit, with its submodules, checked out into the cache."""

import logging
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cudakiln.errors import BadInput, HostNotReady, OutOfReach, Unreachable
from cudakiln.fetch import policy
from cudakiln.fetch.cache import Cache
from cudakiln.fetch.git_urls import GitUrl
from cudakiln.fetch.mutex import exclusive
from cudakiln.fetch.trees import EVERYTHING, tree_digest
from cudakiln.files import partial_beside
from cudakiln.settings import Settings
from cudakiln.tokens import HIDDEN

_log = logging.getLogger(__name__)
_TIMEOUT_SECONDS = 1800
# What git prints where the fault lies with the site, and what it means.
_CAUSES = {
    "could not read (Username|Password)|Authentication failed": (
        "The server wants a login, as GitHub also does for a repository that does not exist."
    ),
    "is this a git repository|unable to update url base": (
        "The server answers with something else, such as a login page."
    ),
    "unable to access": "Check the proxy and the mirrors with `cudakiln doctor`.",
}


@dataclass(frozen=True)
class Git:
    """The git program, with the site's settings and the login of a URL that the user typed."""

    settings: Settings
    typed: GitUrl | None = None

    def run(self, folder: Path, *arguments: str, ok: int = 0) -> str:
        config = self._config()
        # Through the environment, since other users can read a command line.
        env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(config))}
        env["LC_ALL"] = "C"  # its messages are read below
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        if not shutil.which("git"):
            raise HostNotReady("A git repository is needed, and git is not installed.")
        _log.debug("git %s", " ".join(arguments))
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise OutOfReach(f"`git {arguments[0]}` did not finish in 30 minutes.") from None
        if done.returncode not in (0, ok):
            failure = self._redact(f"`git {arguments[0]}` failed: {done.stderr.strip()}")
            for words, cause in _CAUSES.items():
                if re.search(words, failure):
                    raise OutOfReach(f"{failure}\n{cause}")
            raise Unreachable(failure)
        return done.stdout

    def permit(self, url: str) -> None:
        mirrored = policy.through_mirror(self.settings, url)
        if not url.startswith(("file:", "/")) and not policy.may_contact(self.settings, mirrored):
            raise OutOfReach(
                f"{url} is not contacted while CUDAKILN_PACKAGES_ONLY is set. "
                f"Clone it {'yourself' if self.typed else 'beside the recipe'}, "
                "and name that folder instead."
            )

    def submodules(self, folder: Path) -> None:
        """Checks out submodules level by level, so that each address is vetted before its use."""
        if not (folder / ".gitmodules").exists():
            return
        self.run(folder, "submodule", "init")
        urls = self.run(folder, "config", "--get-regexp", r"^submodule\..*\.url$", ok=1)
        for line in urls.splitlines():
            self.permit(line.rpartition(" ")[2])
        self.run(folder, "submodule", "update", "--quiet")
        for path in self.run(folder, "submodule", "-q", "foreach", 'echo "$sm_path"').splitlines():
            self.submodules(folder / path)

    def _config(self) -> dict[str, str]:
        settings, config = self.settings, {"core.autocrlf": "false"}
        if settings.proxy:
            config["http.proxy"] = settings.proxy
        if settings.ca_bundle:
            config["http.sslCAInfo"] = str(settings.ca_bundle)
        if mirror := settings.mirrors.get("github"):
            config[f"url.{mirror}/.insteadOf"] = f"{policy.UPSTREAM['github']}/"
        if self.typed and self.typed.login:  # git saves an address as it was before this rewriting
            server = f"{self.typed.server}/"
            config[f"url.{server.replace('://', f'://{self.typed.login}@')}.insteadOf"] = server
        return config

    def _redact(self, text: str) -> str:
        if self.typed and self.typed.login:  # a token may stand in the name's place
            text = re.sub(r"(?<=://)[^/\s]*@", f"{HIDDEN}@", text)
        return self.settings.redact(text)


def checkout(cache: Cache, url: str, ref: str) -> tuple[str, Path]:
    """Checks `ref` out into the cache, and returns its commit and the folder with its files."""
    store = cache.settings.cache_dir / "files"
    if re.fullmatch(r"[0-9a-f]{40}", ref) and _is_intact(store / f"git-{ref}"):
        return ref, store / f"git-{ref}" / "tree"
    with partial_beside(store / "git") as made:
        commit = _clone(Git(cache.settings), url, ref, made / "tree")
        (made / "digest").write_text(tree_digest(made / "tree"))
        kept = store / f"git-{commit}"
        with exclusive(cache.settings, kept.name, cache.web.check_cancelled):
            if not _is_intact(kept):
                shutil.rmtree(kept, ignore_errors=True)
                made.rename(kept)
    return commit, kept / "tree"


def _is_intact(kept: Path) -> bool:
    try:
        return (kept / "digest").read_text() == tree_digest(kept / "tree")
    except (OSError, BadInput):
        return False


def _clone(git: Git, url: str, ref: str, folder: Path) -> str:
    folder.mkdir(parents=True)
    git.permit(url)
    git.run(folder, "clone", "--quiet", "--no-checkout", "--", url, ".")
    for name in (ref, f"origin/{ref}"):
        found = git.run(folder, "rev-parse", "-q", "--verify", f"{name}^{{commit}}", ok=1)
        if commit := found.strip():
            git.run(folder, "checkout", "--quiet", commit)
            git.submodules(folder)
            _keep_only_files(folder)
            return commit
    if url.startswith("http") and not git.run(folder, "for-each-ref"):
        # git reads a page that it cannot make sense of as a list of no branches.
        raise OutOfReach(f"{url} shows no branches. It is empty, or a login page answers for it.")
    raise BadInput(f"{url} has no commit, tag or branch `{ref}`.")


def _keep_only_files(folder: Path) -> None:
    """Removes git's own data from a checkout, and writes a .dockerignore that keeps every file.

    All that is committed belongs to the package, whatever its ignore files say.
    """
    for history in list(folder.rglob(".git")):
        if history.is_dir():
            shutil.rmtree(history, ignore_errors=True)
        else:
            history.unlink(missing_ok=True)
    (folder / ".dockerignore").unlink(missing_ok=True)
    (folder / ".dockerignore").write_text(EVERYTHING)
