"""A framework's facts are in its folder, and the rest of the package does not name it.

Prose may: a comment, or a sentence that gives an example. So may a shared signature's phrases,
which quote one failure in each framework's words, and the tables of add-on packages. A shared
signature's conditions and its templates' expressions may not.
"""

import ast
import re
import tomllib
from pathlib import Path

import jinja2
import pytest

import cudakiln
from cudakiln.explain.signatures import clue_pattern
from cudakiln.frameworks import NAMES, framework
from cudakiln.infer.tables import signs
from cudakiln.tables import read_table

PACKAGE = Path(cudakiln.__file__).parent
WORDS = {word for name in NAMES for word in (name, *signs()[name].imports)}
NAMED = re.compile("|".join(WORDS), re.IGNORECASE)
# Lua Torch, which `init` tells from PyTorch, and a variable that every image with nvcc sets.
OTHERS = {"torch7", " torch.ch", "//torch.ch", r"\btorch\b", "TORCH_CUDA_ARCH_LIST"}
OTHERS.add("libnv(infer|parsers|onnxparser|caffe_parser)")  # TensorRT's libraries
# A framework's own name or library, but not an add-on's: torchvision, torch_scatter, torch(audio).
ITSELF = re.compile(rf"(?<![a-z_])(lib)?({'|'.join(WORDS)})(lib)?(?![\w(])", re.IGNORECASE)


def outside(pattern):
    folders = [framework(name).folder for name in NAMES]
    files = [f for f in PACKAGE.rglob(pattern) if not any(map(f.is_relative_to, folders))]
    assert files
    return sorted(files)


def named_in_code(source):
    """Names, addresses and patterns, and imports of a framework's folder."""
    for node in ast.walk(ast.parse(source)):
        text = node.module if isinstance(node, ast.ImportFrom) else getattr(node, "value", None)
        is_word = isinstance(text, str) and len(text.split()) == 1
        if is_word and NAMED.search(text) and text not in OTHERS:
            yield text


@pytest.mark.parametrize(
    "source",
    [
        "if name == 'pytorch': pass",
        "ORIGINS = {'jax': address}",
        "env = {f'THEANO_FLAGS={flags}'}",
        "re.match(r'/libmxnet[.]so', path)",
        "from cudakiln.frameworks.keras import FRAMEWORK",
    ],
)
def test_a_fact_in_code_is_seen(source):
    assert list(named_in_code(source))


def test_no_code_names_a_framework():
    found = {file: list(named_in_code(file.read_text("utf-8"))) for file in outside("*.py")}
    assert not {file: texts for file, texts in found.items() if texts}


def test_no_table_has_a_row_for_a_framework():
    generated = PACKAGE / "compat" / "names"
    for file in (each for each in outside("*.csv") if not each.is_relative_to(generated)):
        for row in read_table(file):
            cells = (cell for column, cell in row.items() if column not in ("package", None))
            assert WORDS.isdisjoint(cells), (file, row)
    for file in outside("*.toml"):
        assert WORDS.isdisjoint(keys_of(tomllib.loads(file.read_text("utf-8")))), file


def keys_of(value):
    if isinstance(value, dict):
        yield from value
        yield from keys_of(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from keys_of(item)


def test_no_shared_signature_asks_which_framework_it_is():
    for file in outside("signatures/*.toml"):
        text = file.read_text("utf-8")
        assert not re.search(r"\bframework (==|!=|(not )?in \()|\.get\(framework", text), file


def named_in_signature(signature):
    """What would tie a shared signature to the frameworks of today."""
    for pattern in signature.get("where", {}).values():
        yield from (found[0] for found in ITSELF.finditer(pattern))
        libraries = re.findall(r"\blib\w+", pattern)
        yield from (name for name in libraries if clue_pattern("@libraries").match(f"{name}.so"))
    for key in ("id", "title"):
        yield from (found[0] for found in ITSELF.finditer(signature.get(key, "")))
    for key in ("cause", "fix"):
        template = jinja2.Environment().parse(signature.get(key, ""))
        texts = (str(node.value) for node in template.find_all(jinja2.nodes.Const))
        yield from (text for text in texts if len(text.split()) == 1 and ITSELF.search(text))


@pytest.mark.parametrize(
    "signature",
    [
        {"where": {"library": "lib(torch|c10).*"}},
        {"where": {"library": "(?!libnv|libgpuarray).*"}},
        {"where": {"module": r"numpy|jax\..*"}},
        {"title": "NumPy is too new for TensorFlow"},
        {"fix": "{% if module == 'paddle' %}Reinstall it.{% endif %}"},
    ],
)
def test_a_fact_in_a_signature_is_seen(signature):
    assert list(named_in_signature(signature))


def test_no_shared_signature_is_tied_to_a_framework():
    found = {
        signature["id"]: list(named_in_signature(signature))
        for file in outside("signatures/*.toml")
        for signature in tomllib.loads(file.read_text("utf-8"))["signature"]
    }
    assert not {name: texts for name, texts in found.items() if texts}
