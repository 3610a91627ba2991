"""What is wrong with a recipe is said together, with file, line and a way out."""

import time

import pytest

from cudakiln.errors import BadInput
from cudakiln.recipe.load import MAX_BYTES, load_recipe, parse_recipe
from support.cli import cudakiln

START = "frameworks: {theano: 1.0.5}\n"


def refusal(text):
    with pytest.raises(BadInput) as caught:
        parse_recipe(text, "r.yaml")
    return str(caught.value)


def test_all_problems_come_at_once(tmp_path):
    (tmp_path / "r.yaml").write_text(
        "frameworks:\n  tensorflow: 1.8\npyhton: 3.6\ncuda: 10.0\npip: [a]\npip: [b]\n"
    )
    result = cudakiln("build", "r.yaml", "--json", cwd=tmp_path)
    assert result.status == 2
    lines = result.json["error"].splitlines()
    assert lines[0] == "r.yaml has 3 problems."
    assert lines[1] == "r.yaml:3: `pyhton` is not a key of a recipe. Did you mean `python`?"
    assert lines[2].startswith("r.yaml:4: TensorFlow 1.8 needs CUDA 9.0")
    assert lines[3].startswith("r.yaml:6: `pip` is given twice, first on line 5.")
    assert not (tmp_path / "r.lock").exists()


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "names no framework"),
        ("just some words", 1, "`name: value` pairs"),
        ("frameworks:\n  theanno: 1.0", 2, "Did you mean `theano`?"),
        ("frameworks:\n  theano: 1.0\n  Theano: 0.9", 3, "given twice"),
        ("frameworks:\n  keras: 2.2\n  theano: 1.0.77", 3, "1.0.77"),
        ("frameworks: {theano:1.0}", 1, "Write `name: version`."),
        ("frameworks:\n\ttheano: 1.0\ncheck: |\n  ls", 2, "spaces, not tabs"),
        (START + "pip:\n- scipy\n- numpy=1.16", 4, "Did you mean `numpy==1.16`?"),
        (START + "pip: [-r requirements.txt]", 2, "cudakiln init"),
        (START + "pip: ['x @ https://example.org/x.whl']", 2, "git+https://"),
        (START + "pip: ['git+https://me:secret@example.org/x']", 2, "holds a password"),
        (START + "pip: ['git+https://example.org/x@--upload-pack=y']", 2, "not a git ref"),
        (START + "apt: ['vim; rm -rf /']", 2, "not a Debian package"),
        (START + "apt: [--force-yes]", 2, "not a Debian package"),
        (START + "conda: ['bioconda::x']", 2, "not a conda-forge package"),
        (START + "env: {A B: c}", 2, "not a variable's name"),
        (START + 'env: {A: "b\\nRUN x"}', 2, "takes one line"),
        (START + "env: {PATH: '/x:$PATH'}", 2, "not expanded"),
        (START + "base: 'a b'", 2, "not an image's name"),
        (START + "as_of: 01/02/2019", 2, "2019-06-30"),
        (START + "nvcc: maybe", 2, "neither true nor false"),
        (START + "run:\n- echo a: b", 3, "put it in quotes"),
        (START + "format: 2", 2, "Upgrade cudakiln"),
        (START + "sources: {x: {url: 'https://example.org/x.tgz'}}", 2, "has no `sha256`"),
        (START + "sources: {x: {path: ., patches: [gone.patch]}}", 2, "Cannot read"),
        (START + "sources: {x: {path: ., python: {folder: ../up}}}", 2, "leads out"),
        (START + "sources: {libgpuarray: {path: .}}", 2, "--source libgpuarray="),
        (START + "check: !!python/object/apply:os.system [x]", 2, "no YAML tags"),
        (START + "pip: \x07", 2, "cannot hold the character"),
        (START + "---\n" + START, 3, "one recipe"),
    ],
)
def test_each_problem_has_its_line(text, line, words):
    assert any(f"r.yaml:{line}: " in each and words in each for each in refusal(text).splitlines())
    assert "secret" not in refusal(text)


def test_bombs_are_refused_at_once():
    levels = ["a0: &a0 [lol, lol]"]
    levels += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 40)]
    started = time.process_time()
    assert "aliases here expand" in refusal("\n".join(levels))
    assert "nested more than 10" in refusal("pip: " + "[" * 12 + "]" * 12)
    assert "nest" in refusal("pip: " + "[" * 100_000)
    assert "names no anchor" in refusal("pip: &self [*self]")
    assert time.process_time() - started < 2


def test_files_that_are_no_recipes(tmp_path):
    (tmp_path / "big.yaml").write_text(START + "#" * MAX_BYTES)
    (tmp_path / "latin.yaml").write_bytes(START.encode() + b"description: caf\xe9\n")
    for name, words in [
        (tmp_path / "big.yaml", "larger than the limit of 256 KiB"),
        (tmp_path / "latin.yaml", r"latin.yaml:2: This is not UTF-8"),
        ("theano-cuda1O", "Did you mean `theano-cuda1"),
    ]:
        with pytest.raises(BadInput, match=words):
            load_recipe(str(name))
