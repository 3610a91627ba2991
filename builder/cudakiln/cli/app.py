"""Finds the command, runs it, and turns what goes wrong into a message and an exit status."""

import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import Annotated, NoReturn

import typer
from typer.core import TyperOption

from cudakiln import __version__
from cudakiln.cli.output import print_error
from cudakiln.errors import BadInput, KilnError

# Each is `command` in the module of its name. Only the one asked for is imported.
COMMANDS = (
    "list",
    "plan",
    "init",
    "lock",
    "render",
    "fetch",
    "build",
    "verify",
    "inspect",
    "run",
    "attach",
    "compare",
    "push",
    "pull",
    "export",
    "load",
    "prune",
    "doctor",
    "explain",
)

_log = logging.getLogger(__name__)


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which unwind as Ctrl-C does, so that everything is cleaned up."""

    def __init__(self, number: int) -> None:
        self.number = number


def _terminate(number: int, _frame: FrameType | None) -> NoReturn:
    raise Terminated(number)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"cudakiln {__version__}")
        raise typer.Exit


def _start_debug_log(_context: object, _option: object, wanted: bool) -> None:
    if wanted:
        from cudakiln.cli.debug import start_log

        start_log()


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Build GPU container images for deep-learning stacks, and prove that they work."""


def _dispatch(arguments: list[str]) -> int:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.callback()(_root)
    for name in arguments[:1] if arguments[0] in COMMANDS else COMMANDS:
        app.command(name)(import_module(f"cudakiln.cli.{name}").command)
    group = typer.main.get_group(app)
    debug = TyperOption(
        param_decls=["--debug"],
        is_flag=True,
        expose_value=False,
        callback=_start_debug_log,
        help="Log what happens, for a bug report.",
    )
    for command in (group, *group.commands.values()):
        command.params.append(debug)
    try:
        with group.make_context("cudakiln", arguments, help_option_names=["-h", "--help"]) as top:
            group.invoke(top)
    except typer.Exit as done:
        return done.exit_code
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        topic = f"cudakiln {arguments[0]}" if arguments[0] in COMMANDS else "cudakiln"
        raise BadInput(f"{error.format_message()}\nSee `{topic} --help`.") from None
    return 0


def execute(arguments: list[str]) -> int:
    """Runs one command line and returns its exit status."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    as_json = "--json" in own
    try:
        return _dispatch(list(arguments) or ["--help"])
    except KilnError as error:
        _log.debug("The command failed here", exc_info=True)
        print_error(str(error), as_json=as_json)
        return error.exit_status
    except KeyboardInterrupt as interrupt:
        _log.debug("The command was interrupted here", exc_info=True)
        print_error("Interrupted.", as_json=as_json)
        return 128 + (interrupt.number if isinstance(interrupt, Terminated) else signal.SIGINT)
    except BrokenPipeError:  # as in `cudakiln list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        from cudakiln.cli.full_disk import describe

        _log.debug("The command failed here", exc_info=True)
        print_error(describe(error), as_json=as_json)
        return 1


def main() -> NoReturn:
    gc.set_threshold(50_000)  # importing makes many objects and no garbage
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _terminate)
    status = execute(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # All is cleaned up. Python would now wait for threads that a silent server holds, and
    # rattler's native threads can crash an interpreter that is shutting down.
    os._exit(status)
