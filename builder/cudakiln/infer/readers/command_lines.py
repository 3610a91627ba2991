"""Takes one command apart: its wrappers, its subcommand and its options."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from cudakiln.infer.readers.shell import Command
from cudakiln.infer.readers.shell_tables import shell_tables

_WRAPPERS = ("sudo", "env", "time", "exec", "nohup", "nice", "command", "xargs", "timeout", "uv")
_WRAPPERS_OWN = re.compile(r"-.*|\w+=.*|\d+[sm]?")
_WRAPPERS_WITH_VALUE = ("-u", "-g", "--user")


def arguments(words: Sequence[str], with_value: Container[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value, which may be empty, and each other word after an empty option."""
    rest = iter(words)
    for word in rest:
        if not word.startswith("-") or word == "-":
            yield "", word
        elif word.startswith("--"):
            option, _, value = word.partition("=")
            yield option, value or (next(rest, "") if option in with_value else "")
        else:  # short options run together, as in -Ur FILE and -rFILE
            at = next((i for i in range(1, len(word)) if f"-{word[i]}" in with_value), 0)
            value = word[at + 1 :].removeprefix("=")
            yield (f"-{word[at]}", value or next(rest, "")) if at else (word, "")


def unwrapped(command: Command) -> Command:
    """The command itself, without `sudo`, `xargs`, `python -m` and their like."""
    if command.program == "uv" and command.words[1:2] == ("sync",):
        return replace(command, words=("poetry", "sync"))
    while command.program in _WRAPPERS and command.words[1:]:
        if command.program == "xargs" and command.piped[1:]:
            command = replace(command, words=(*command.words, f"$(cat:{command.piped[-1]})"))
        command = command.after(1)
        while command.words and _WRAPPERS_OWN.fullmatch(command.words[0]):
            command = command.after(2 if command.words[0] in _WRAPPERS_WITH_VALUE else 1)
    module = re.match(r"\S+ (?:-[^m ] )*-m ?pip[23]?(?= )", " ".join(command.words[:5]))
    if module:
        version = re.sub(r"^python([\d.]*)$|.*", r"\1", command.program, count=1)
        return replace(command, words=(f"pip{version}", *command.words[len(module[0].split()) :]))
    return command


def _positions(command: Command, options: frozenset[str]) -> Iterator[int]:
    """The indexes of the words that are no options, and no option's value."""
    pairs = zip(("", *command.words), command.words, strict=False)
    return (i for i, (last, word) in enumerate(pairs) if word[:1] != "-" and last not in options)


def from_program(command: Command, options: frozenset[str]) -> Command:
    return command.after(next(_positions(command, options), len(command.words)))


def subcommand(command: Command, options: frozenset[str]) -> tuple[str, Command]:
    """The first word after the program that is no option, and the command after that word."""
    rest = from_program(command.after(1), options)
    return "".join(rest.words[:1]), rest.after(1)


def is_housekeeping(command: Command) -> bool:
    for_the_system = re.compile(r"/etc/|/var/|\.bashrc$|profile$|\.condarc$|pip\.conf$")
    if command.program in ("sed", "tee"):
        return bool(for_the_system.search(command.words[-1]))
    if command.program == "find" and {"pip", "pip3", "python", "sh", "bash"} & set(command.words):
        return False
    is_quiet = not command.writes or for_the_system.search(command.writes)
    return command.program in shell_tables().housekeeping and bool(is_quiet)


def step_name(command: Command) -> str:
    """A step's program, and its script or subcommand. Any other word may be a secret."""
    words = [command.program if re.fullmatch(r"[\w.+ -]+", command.program) else "a command"]
    has_verbs = command.program in ("git", "make", "pip", "conda", "apt-get", "npm", "jupyter")
    wanted = r"[a-z][a-z-]{1,11}" if has_verbs else r"[\w./-]+\.(?:py|sh)"
    return " ".join(words + [word for word in command.words[1:2] if re.fullmatch(wanted, word)])
