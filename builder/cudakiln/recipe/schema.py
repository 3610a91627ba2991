"""From a YAML tree to a recipe."""

from datetime import date
from pathlib import Path

from cudakiln import frameworks
from cudakiln.model.recipe import Recipe
from cudakiln.recipe import values
from cudakiln.recipe.pip_entries import EDITABLE, pip_entry
from cudakiln.recipe.reader import Invalid, Reader, did_you_mean, is_empty
from cudakiln.recipe.sources import read_sources
from cudakiln.recipe.yaml_tree import Entries, Node, Text
from cudakiln.tokens import without_secrets

FORMAT = 1
KEYS = (
    *("frameworks", "description", "python", "cuda", "cudnn", "pip", "conda", "apt", "env"),
    *("base", "sources", "as_of", "nvcc", "run", "check", "written_for", "format"),
)
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH")


def read_recipe(reader: Reader, tree: Node, name: str, file: Path | None, text: str) -> Recipe:
    """As much of the recipe as can be read. What cannot is in `reader.problems`."""
    fields = reader.fields("a recipe", tree, KEYS)
    reader.text("format", fields.get("format"), _known_format)
    lines = {key: node.line for key, node in fields.items()}
    wanted = _frameworks(reader, fields.get("frameworks"), tree.line)
    expected = _releases(reader, "written_for", fields.get("written_for"))
    lines |= {f"frameworks.{key}": line for key, (line, _) in wanted.items()}
    lines |= {f"written_for.{key}": line for key, (line, _) in expected.items()}
    listed = reader.items(fields.get("pip"))
    lines |= {f"pip.{item.value}": item.line for item in listed if isinstance(item, Text)}
    as_of = reader.text("as_of", fields.get("as_of"), values.day)
    description = reader.text("description", fields.get("description"), multiline=True)
    pip = reader.texts("pip", fields.get("pip"), pip_entry)
    editable = [entry for entry in dict.fromkeys(pip) if entry.startswith(EDITABLE)]
    return Recipe(
        name=name,
        frameworks=_versions(reader, wanted),
        written_for=_versions(reader, expected),
        description=(description or "").strip("\n").replace("\n", " "),
        python=reader.text("python", fields.get("python"), str.strip),
        cuda=reader.text("cuda", fields.get("cuda"), str.strip),
        cudnn=reader.text("cudnn", fields.get("cudnn"), str.strip),
        pip=tuple(entry for entry in pip if entry not in editable),
        editable=tuple(entry.removeprefix(EDITABLE) for entry in editable),
        conda=reader.texts("conda", fields.get("conda"), values.conda_package),
        apt=reader.texts("apt", fields.get("apt"), values.apt_package),
        env=_env(reader, fields.get("env")),
        base=reader.text("base", fields.get("base"), values.image_reference),
        sources=read_sources(reader, fields.get("sources"), file.parent if file else None),
        as_of=date.fromisoformat(as_of) if as_of else None,
        nvcc=bool(reader.text("nvcc", fields.get("nvcc"), values.yes_or_no)),
        run=reader.texts("run", fields.get("run"), multiline=True),
        check=reader.text("check", fields.get("check"), multiline=True),
        file=file,
        text=without_secrets(text),  # the image holds it, comments and all
        lines=lines,
    )


def _known_format(value: str) -> str:
    if value.strip() != str(FORMAT):
        raise Invalid(
            f"This recipe has format {value}, and this cudakiln reads format {FORMAT}.",
            "Upgrade cudakiln.",
        )
    return value


def _framework_name(name: str) -> str:
    canonical = frameworks.canonical_name(name)
    if canonical is None:
        glued = any(sign in name for sign in ":=")
        hint = "Write `name: version`." if glued else did_you_mean(name, frameworks.NAMES)
        raise Invalid(f"`{name}` is not a framework that cudakiln knows.", hint)
    return canonical


def _frameworks(reader: Reader, node: Node | None, line: int) -> dict[str, tuple[int, Node]]:
    if node is None or is_empty(node):
        reader.report(
            node.line if node else line,
            "The recipe names no framework.",
            "Add one, like `frameworks: {tensorflow: 1.15}`.",
        )
        return {}
    return _releases(reader, "frameworks", node)


def _releases(reader: Reader, key: str, node: Node | None) -> dict[str, tuple[int, Node]]:
    """Each framework under `key`, with its line and its version."""
    if node is None:
        return {}
    # People also write a list: of pairs, or of bare names.
    pairs: list[tuple[Text, Node]] = []
    for item in reader.items(node):
        if isinstance(item, Entries):
            pairs += item.entries
        elif isinstance(item, Text):
            name, _, version = item.value.partition("==")
            pairs.append((Text(item.line, name.strip()), Text(item.line, version)))
        else:
            reader.report(item.line, "This is not a framework.", "Write `name: version`.")
    return reader.entries(f"`{key}`", Entries(node.line, tuple(pairs)), _framework_name)


def _versions(reader: Reader, releases: dict[str, tuple[int, Node]]) -> dict[str, str | None]:
    return {name: reader.text(name, node, str.strip) for name, (_, node) in releases.items()}


def _env(reader: Reader, node: Node | None) -> dict[str, str]:
    env = {}
    for name, (line, value) in reader.entries("`env`", node, values.variable_name).items():
        # Here `null` and `~` are text like any other.
        text = reader.checked(name, value, str) if isinstance(value, Text) else None
        if not isinstance(value, Text):
            reader.report(line, f"`{name}` takes text.", "If this is text, put it in quotes.")
        elif text and name in _SEARCH_PATHS and "$" in text:
            reader.report(
                line, f"Variables in `{name}` are not expanded.", "Write the whole value out."
            )
        elif text is not None:
            env[name] = text
    return env
