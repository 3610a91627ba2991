"""`init` finds the project's own package, and the folders that its scripts import from."""

import pytest

from cudakiln.infer.initialise import propose
from cudakiln.infer.readers.packaging_files import read_packaging
from support.repositories import infer, write_project

STACK = "torch==1.7.1\n"
SETUP = "from setuptools import setup\nsetup(name='nets', {})\n"
SCRIPT = "import torch\nimport {}\nif __name__ == '__main__':\n    pass\n"
LAYOUTS = {
    "package_dir": {"setup.py": SETUP.format("package_dir={'': 'python'}")},
    "a named package": {"setup.py": SETUP.format("package_dir={'nets': 'python/nets'}")},
    "keywords": {"setup.py": "a = dict(name='nets', package_dir={'': 'python'})\nsetup(**a)"},
    "Python 2": {"setup.py": "print 'hi'\n" + SETUP.format("package_dir={'': 'python'}")},
    "setup.cfg": {"setup.cfg": "[metadata]\nname = nets\n[options]\npackage_dir =\n  =python\n"},
    "UTF-16": {"setup.py": SETUP.format("\r\n\tpackage_dir={'': 'python'}").encode("utf-16")},
    "setuptools": {
        "pyproject.toml": "[project]\nname='nets'\n[tool.setuptools]\npackage-dir={''='python'}"
    },
    "Poetry": {
        "pyproject.toml": "[tool.poetry]\nname='nets'\npackages=[{include='nets', from='python'}]"
    },
    "Hatch": {
        "pyproject.toml": "[project]\nname='nets'\n[tool.hatch.build]\npackages=['python/nets']"
    },
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_where_the_packages_are(tmp_path, files):
    write_project(tmp_path, files | {"python/nets/__init__.py": "__version__ = '2.1'"})
    package = read_packaging(tmp_path)
    assert (package.name, package.version, package.roots) == ("nets", "2.1", ["python"])
    assert not (package.compiles or package.writes_code)


def test_src_needs_no_mention(tmp_path):
    files = {"pyproject.toml": "[tool.flit.metadata]\nmodule='nets'", "src/nets.py": ""}
    assert read_packaging(write_project(tmp_path, files)).roots == ["src"]


def test_an_extension_does_not_name_the_package(tmp_path):
    script = "e = CUDAExtension(name='ops._C')\nsetup(name='nets', ext_modules=[e])"
    package = read_packaging(write_project(tmp_path, {"setup.py": script}))
    assert (package.name, package.extensions, package.compiles) == ("nets", ["ops._C"], True)


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": SETUP.format("entry_points={'console_scripts': ['fit = nets.cli:main [x]']}")},
        {"setup.py": SETUP.format("entry_points='[console_scripts]\\nfit=nets.cli:main'")},
        {"pyproject.toml": "[project]\nname='nets'\nscripts={fit='nets.cli:main', '../x'='a:b'}"},
        {"setup.cfg": "[metadata]\nname=n\n[entry_points]\nconsole_scripts=fit=nets.cli:main"},
    ],
)
def test_commands(tmp_path, files):
    package = read_packaging(write_project(tmp_path, files))
    assert package.entry_points == {"console_scripts": {"fit": "nets.cli:main"}}


@pytest.mark.parametrize(("other", "name"), [("tests", "nets"), ("datasets", "")])
def test_a_computed_name_is_not_guessed_among_several(tmp_path, other, name):
    files = {"setup.py": "setup(name=title())", "nets/__init__.py": "", f"{other}/__init__.py": ""}
    assert read_packaging(write_project(tmp_path, files)).name == name


def test_an_empty_list_of_extensions_compiles_nothing(tmp_path):
    script = "def make():\n    return CUDAExtension()\nsetup(name='nets', ext_modules=[])"
    assert not read_packaging(write_project(tmp_path, {"setup.py": script})).compiles


def test_paths_that_leave_the_folder_are_dropped(tmp_path):
    script = SETUP.format("package_dir={'': '..', 'x': '/etc'}, scripts=['/bin/sh']")
    package = read_packaging(write_project(tmp_path, {"setup.py": script}))
    assert (package.roots, package.renamed, package.scripts) == ([], {}, [])


def test_the_top_package_is_written_with_its_line(tmp_path):
    files = {"setup.py": SETUP.format("install_requires=['torch==1.7.1']"), "nets/__init__.py": ""}
    found = infer(tmp_path, files)
    assert found.pip == ["-e ."]
    assert "# setup.py:2 (the project's own nets)" in found.proposal.text
    assert found.warned("setup.py:2:", "edits count")
    assert '"-e ../' + tmp_path.name in propose(tmp_path, tmp_path.parent / "x" / "r.yaml").text


@pytest.mark.parametrize(
    "line", ["-e .", ".[dev]", "nets==1.0", "-e git+https://example.org/lab/nets@0a1b2c3#egg=nets"]
)
def test_a_list_that_names_the_project_installs_no_other_copy(tmp_path, line):
    files = {"setup.py": SETUP.format(""), "nets.py": "", "requirements.txt": STACK + line}
    found = infer(tmp_path, files)
    assert found.pip == ["-e ."]
    assert not found.warned("Left out")


@pytest.mark.parametrize(
    ("line", "script", "expected"),
    [
        ("-e parts/nets", "os", ["tqdm", "-e ./parts/nets"]),
        ("", "netlib", ["tqdm", "-e ./parts/nets"]),
        ("./parts/nets", "netlib", ["./parts/nets"]),
        ("", "os", []),
    ],
)
def test_a_package_in_a_subfolder(tmp_path, line, script, expected):
    files = {
        "requirements.txt": STACK + line,
        "parts/nets/setup.py": SETUP.format("install_requires=['tqdm', 'torch==0.4.1']"),
        "parts/nets/netlib/__init__.py": "",
        "train.py": SCRIPT.format(script),
    }
    found = infer(tmp_path, files)
    assert (found.pip, found.stack[1]) == (expected, "1.7.1")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tools/train.py": SCRIPT.format("zoo.vgg"), "zoo/vgg.py": ""}, ["-e ."]),
        ({"train.py": SCRIPT.format("zoo.vgg"), "zoo/vgg.py": "import aids", "aids.py": ""}, []),
        ({"train.py": SCRIPT.format("zoo"), "lib/zoo.py": ""}, []),
        (
            {
                "train.py": SCRIPT.format("zoo"),
                "lib/zoo.py": "",
                "README.md": "Run `export PYTHONPATH=$PYTHONPATH:$(pwd)/lib` first.",
            },
            ["-e ./lib"],
        ),
        ({"train.py": SCRIPT.format("os"), "pyproject.toml": "[tool.black]\n"}, []),
    ],
)
def test_search_paths(tmp_path, files, expected):
    assert infer(tmp_path, files | {"requirements.txt": STACK}).pip == expected


def test_an_extension_that_a_script_imports_is_built_and_not_sought_on_pypi(tmp_path):
    files = {
        "requirements.txt": STACK,
        "models/ops/setup.py": SETUP.format("ext_modules=[CppExtension('tqdm', ['a.cpp'])]"),
        "models/ops/a.cpp": "",
        "train.py": SCRIPT.format("tqdm"),
    }
    assert infer(tmp_path, files).pip == ["-e ./models/ops"]


def test_a_copy_of_a_framework_is_not_installed_over_it(tmp_path):
    files = {"setup.py": "setup(name='Keras')", "keras/__init__.py": "", "requirements.txt": STACK}
    found = infer(tmp_path, files)
    assert "-e ." not in found.pip
    assert found.warned("setup.py:1:", "not this copy")
