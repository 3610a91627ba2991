"""The commands that a shell script would run, with its variables filled in. None is run."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache

import tree_sitter_bash
from e2b_dockerfile_utils import ShellLex
from tree_sitter import Language, Node, Parser

from cudakiln.infer.notes import Where
from cudakiln.infer.readers.variables import is_private

# What people mean as part of a word, and the shell would not: numpy>=1.2, a URL's &, <a-folder>.
_MEANT_AS_TEXT = re.compile(
    r"[<>](?==)|(?<=[\w\],])[<>](?=\d)|&(?=subdirectory=|egg=)|(?<!<)<[A-Za-z][\w /-]*\w>"
)
_INLINE_COMMENT = re.compile(r"`#[^`\n]*`|\$\(: [^()\n]*\)")
_REFERENCE = re.compile(r"\$(?:(\w+)|\{(\w+)(?!\w|:?[-+]))")
_SUBSTITUTION = re.compile(r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`")
_CAT = re.compile(r"(?:\$\(|`)\s*(?:cat |<)\s*([^\s|)`]+)\s*[)`]")
_OWN_FOLDER = re.compile(r"dirname.*(?:\$\{?0|BASH_SOURCE)")
_WANTS_EQUAL = {"=": True, "==": True, "-eq": True, "!=": False, "-ne": False}
_OUTPUTS = {"pwd": ".", "uname": "Linux", "uname -s": "Linux", "uname -m": "x86_64"}
_UNKNOWN = "$(...)"
_MOST_NODES = 20_000  # loops within loops multiply
_DEEPEST = 200
_LONGEST_WORD = 20_000  # A=$A$A doubles


@dataclass(frozen=True)
class Command:
    """A simple command. A `$` is left in each word whose value is not known."""

    words: tuple[str, ...]
    where: Where
    places: Mapping[str, Where] = field(default_factory=dict)  # of each word
    writes: str = ""  # the file that its output goes to
    piped: tuple[str, ...] = ()  # the command whose output it reads
    skipped: bool = False  # it is in a branch that may be the one to run, and is not followed

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    def place(self, word: str) -> Where:
        return self.places.get(word, self.where)

    def after(self, count: int) -> "Command":
        return replace(self, words=self.words[count:])


def expand(text: str, variables: Mapping[str, str], escape: str = "\\") -> str:
    """`text` as one word: unquoted, with its variables filled in."""
    try:
        return _lexer(text, variables, escape).process_word(text)[:_LONGEST_WORD]
    except ValueError:
        return _UNKNOWN


def _lexer(text: str, variables: Mapping[str, str], escape: str = "\\") -> ShellLex:
    unknown = {a or b: f"${a or b}" for a, b in _REFERENCE.findall(text)}
    # The default in ${TOKEN:-...} is a secret too.
    unknown |= {name: f"${name}" for name in re.findall(r"\$\{(\w+)", text) if is_private(name)}
    return ShellLex(escape, env=unknown | dict(variables), skip_unset_env=False)


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


@dataclass
class Script:
    text: str
    place: Callable[[int], Where]  # of the character at an offset
    variables: dict[str, str]  # assignments change it
    folder: str = "."  # its own
    _functions: dict[str, Node] = field(default_factory=dict)
    _visited: int = 0

    def commands(self) -> Iterator[Command]:
        # The parser gets one byte for each character, so that its offsets hold for the text.
        masked = _MEANT_AS_TEXT.sub(lambda text: "_" * len(text[0]), self.text)
        masked = _INLINE_COMMENT.sub(lambda text: " " * len(text[0]), masked)
        tree = _parser().parse(masked.encode("ascii", "replace").replace(b"?", b"_") + b"\n")
        yield from self._walk(tree.root_node, 0)
        if tree.root_node.has_error:
            broken = next(
                each for each in (*tree.root_node.children, tree.root_node) if each.has_error
            )
            yield Command(("shell that does not parse",), self.place(broken.start_byte))

    def _walk(self, node: Node, depth: int) -> Iterator[Command]:
        self._visited += 1
        if self._visited > _MOST_NODES or depth > _DEEPEST:
            if self._visited <= _MOST_NODES + 1:
                yield Command(("the rest of a long script",), self.place(node.start_byte))
            return
        if read := _READERS.get(node.type):
            yield from read(self, node, depth + 1)
        elif node.type != "test_command":
            yield from self._each(node.named_children, depth + 1)

    def _each(self, nodes: Sequence[Node], depth: int) -> Iterator[Command]:
        for node in nodes:
            yield from self._walk(node, depth)

    def _source(self, node: Node) -> str:
        text = self.text[node.start_byte : node.end_byte].replace("\\\n", "")
        text = re.sub(r'"?\$\{(\w+)\[[@*]\]\}"?', r"$\1", text)  # an array is held as its words
        return _SUBSTITUTION.sub(self._substitute, text)

    def _substitute(self, call: re.Match[str]) -> str:
        if listed := _CAT.fullmatch(call[0]):
            return f"\\$(cat:{listed[1]})"
        if known := _OUTPUTS.get(call[0].strip("$()` ")):
            return known
        return self.folder if _OWN_FOLDER.search(call[0]) else _UNKNOWN

    def _words(self, *nodes: Node | None) -> list[str]:
        texts = [self._source(node) for node in nodes if node]
        try:
            return [w for text in texts for w in _lexer(text, self.variables).process_words(text)]
        except ValueError:
            return [_UNKNOWN]

    def _value(self, node: Node | None) -> str:
        return expand(self._source(node), self.variables) if node else ""

    def _command(self, node: Node, depth: int) -> Iterator[Command]:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        placed = [(w, self.place(part.start_byte)) for part in parts for w in self._words(part)]
        words = tuple(word for word, _ in placed)
        if words and (body := self._functions.get(words[0])):
            self.variables.update({str(n): word for n, word in enumerate(words)})
            yield from self._walk(body, depth + 20)
        elif words:
            yield Command(words, placed[0][1], dict(placed))

    def _variable_assignment(self, node: Node, _: int) -> Iterator[Command]:
        name, value = (node.child_by_field_name(part) for part in ("name", "value"))
        is_array = value and value.type == "array"
        text = " ".join(self._words(*value.named_children)) if value and is_array else None
        key, text = self._value(name), text or self._value(value)
        if any(child.type == "+=" for child in node.children):
            text = self.variables.get(key, "") + " " * bool(is_array) + text
        if not is_private(key):
            self.variables[key] = text
            yield Command(("export", f"{key}={text}"), self.place(node.start_byte))

    def _function_definition(self, node: Node, _: int) -> Iterator[Command]:
        if body := node.child_by_field_name("body"):
            self._functions[self._value(node.child_by_field_name("name"))] = body
        yield from ()

    def _subshell(self, node: Node, depth: int) -> Iterator[Command]:
        yield Command(("pushd", "."), self.place(node.start_byte))
        yield from self._each(node.named_children, depth)
        yield Command(("popd",), self.place(node.start_byte))

    def _redirected_statement(self, node: Node, depth: int) -> Iterator[Command]:
        held = None
        for command in self._each(node.children_by_field_name("body"), depth):
            yield from [held] if held else []
            held = command
        for redirect in node.children_by_field_name("redirect") if held else ():
            assert held is not None
            target, *more = self._words(*redirect.children_by_field_name("destination")) or [""]
            held = replace(held, words=(*held.words, *more))
            if redirect.children[0].type in (">", ">>") and not target.startswith("/dev/"):
                held = replace(held, writes=target)
            elif redirect.children[0].type == "<":
                held = replace(held, piped=("cat", target))
        yield from [held] if held else []

    def _pipeline(self, node: Node, depth: int) -> Iterator[Command]:
        first: tuple[str, ...] = ()
        for index, part in enumerate(node.named_children):
            for command in self._walk(part, depth):
                first = first if index else command.words
                yield replace(command, piped=first) if index else command

    def _list(self, node: Node, depth: int) -> Iterator[Command]:
        # The grammar nests a long chain of && as deep as it is long.
        chain: list[tuple[str, Node]] = []
        while node.type == "list" and len(parts := _code(node)) == 2:
            chain.append(("||" if any(c.type == "||" for c in node.children) else "&&", parts[1]))
            node = parts[0]
        succeeded: bool | None = True
        for joint, part in [("&&", node), *reversed(chain)] if chain else []:
            if succeeded is None or succeeded == (joint == "&&"):
                yield from self._walk(part, depth)
                succeeded = self._truth(part) if _is_test(part) else True
            elif joint == "||":
                yield from self._passed_over([part], depth)

    def _for_statement(self, node: Node, depth: int) -> Iterator[Command]:
        for value in self._words(*node.children_by_field_name("value"))[:200]:
            self.variables[self._value(node.child_by_field_name("variable"))] = value
            yield from self._each(node.children_by_field_name("body"), depth)

    def _if_statement(self, node: Node, depth: int) -> Iterator[Command]:
        """Follows the first branch whose test holds or cannot be told."""
        clauses = [each for each in _code(node) if each.type in ("elif_clause", "else_clause")]
        branches = [[each for each in _code(node) if each not in clauses], *map(_code, clauses)]
        for index, (clause, parts) in enumerate(zip([node, *clauses], branches, strict=True)):
            is_else = clause.type == "else_clause" or not parts
            truth = True if is_else else self._truth(parts[0])
            if truth is not False:
                yield from self._each(parts[not is_else :], depth)
                for other in branches[index + 1 :] if truth is None else ():
                    yield from self._passed_over(other, depth)
                return

    def _case_statement(self, node: Node, depth: int) -> Iterator[Command]:
        value, taken = self._value(node.child_by_field_name("value")), False
        for item in (each for each in _code(node) if each.type == "case_item"):
            patterns = item.children_by_field_name("value")
            body = [each for each in _code(item) if each not in patterns]
            if taken and "$" in value:
                yield from self._passed_over(body, depth)
            elif not taken and (
                "$" in value or any(fnmatchcase(value, self._value(each)) for each in patterns)
            ):
                taken = True
                yield from self._each(body, depth)

    def _passed_over(self, nodes: Sequence[Node], depth: int) -> Iterator[Command]:
        kept = dict(self.variables)
        yield from (replace(each, skipped=True) for each in self._each(nodes, depth))
        self.variables.clear()
        self.variables.update(kept)

    def _truth(self, node: Node) -> bool | None:
        """The outcome of a test that compares words, or None. An unset variable is empty."""
        text = self._source(node)
        if not _is_test(node) or _UNKNOWN in text:
            return None
        words = [re.sub(r"\$\w+", "", expand(w, self.variables)) for w in text.split()]
        match words[1 : -1 if node.type == "test_command" else None]:
            case [left, sign, right] if sign in _WANTS_EQUAL and "$" not in left + right:
                return fnmatchcase(left, right) == _WANTS_EQUAL[sign]
            case ["-z", word]:
                return not word
            case ["-n", word] | [word]:
                return bool(word)
        return None


_READERS = {
    "command": Script._command,
    "variable_assignment": Script._variable_assignment,
    "function_definition": Script._function_definition,
    "subshell": Script._subshell,
    "redirected_statement": Script._redirected_statement,
    "pipeline": Script._pipeline,
    "list": Script._list,
    "for_statement": Script._for_statement,
    "if_statement": Script._if_statement,
    "case_statement": Script._case_statement,
}


def _code(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _is_test(node: Node) -> bool:
    return node.type == "test_command" or (node.text or b"").startswith(b"test ")
