"""Which of the host's folders a job sees, and where in it the command starts."""

from pathlib import Path

from cudakiln.errors import BadInput


def working_folders(project: Path | None) -> tuple[str, str]:
    """The folder to mount and the one to start in.

    A project is mounted whole. The command starts at its top, unless the caller is inside it.
    """
    try:
        current = Path.cwd()
    except FileNotFoundError:
        raise BadInput("The current folder has been deleted. Change to another.") from None
    mounted = project.resolve() if project else current
    start = current if current.is_relative_to(mounted) else mounted
    try:
        str(start).encode()
    except UnicodeEncodeError:
        which = "project's" if project else "current"
        raise BadInput(
            f"The engine cannot mount the {which} folder, as its path is not UTF-8. Rename it."
        ) from None
    return str(mounted), str(start)
