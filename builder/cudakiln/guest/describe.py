"""Says what a source package requires, without building it: describe.py PATH.

setup.py runs as far as its call to setup(). What it imports and this bare Python lacks (NumPy,
Cython, PyTorch) is replaced by a placeholder and reported, since the real build will need it.
One that compiles kernels runs again as on a machine without CUDA, to see whether it can do without.
"""

import glob
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import types
import zipfile

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

MARK = "cudakiln-describe "
USUAL_IMPORTS = ["numpy", "Cython"]
NATIVE_KEYWORDS = ("ext_modules", "libraries", "cffi_modules", "configuration", "rust_extensions")
NATIVE_FILES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".f", ".f90")
WITHOUT_CUDA = "CUDAKILN_DESCRIBE_WITHOUT_CUDA"  # set in that second run
cuda_extensions = []  # type: list[Any]


def has_cuda():
    # type: () -> bool
    return WITHOUT_CUDA not in os.environ


def cuda_extension(*args, **kwargs):
    # type: (*Any, **Any) -> Any
    if not has_cuda():
        raise OSError("CUDA_HOME environment variable is not set")
    cuda_extensions.append(args)
    return Anything


class Placeholder(type):
    """The type of a stand-in for anything in a missing module.

    The stand-in is a class, so that setup.py may call it, subclass it or take attributes of it.
    """

    def __getattr__(cls, name):
        # type: (str) -> Any
        if name == "__version__":
            return "99.0.0"
        if name.startswith("__"):
            raise AttributeError(name)
        if name.endswith("_HOME"):
            lacking = name == "ROCM_HOME" or (name == "CUDA_HOME" and not has_cuda())
            return None if lacking else "/nonexistent"
        known = {
            "setup": report_setup,
            "is_available": has_cuda,
            "CUDAExtension": cuda_extension,
            "hip": None,
        }
        return known.get(name, Anything)

    def __call__(cls, *args, **kwargs):
        # type: (*Any, **Any) -> Any
        return cls

    def __iter__(cls):
        # type: () -> Any
        return iter(())

    def __fspath__(cls):
        # type: () -> str
        return "/nonexistent"

    def __add__(cls, other):
        # type: (Any) -> Any
        return cls

    __radd__ = __getitem__ = __add__


Anything = Placeholder("Anything", (object,), {})


class PlaceholderModule(types.ModuleType):
    __path__ = []  # type: Any

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(Anything, name)


class PlaceholderFinder(object):
    """An import hook that serves placeholder modules, by Python 2's protocol and today's."""

    def __init__(self, names):
        # type: (list[str]) -> None
        self.names = names

    def find_module(self, name, path=None):
        # type: (str, Any) -> Any
        return self if name.split(".")[0] in self.names else None

    def load_module(self, name):
        # type: (str) -> Any
        return sys.modules.setdefault(name, PlaceholderModule(name))

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        machinery = __import__("importlib.machinery").machinery
        return self.find_module(name) and machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        # type: (Any) -> Any
        return PlaceholderModule(spec.name)

    def exec_module(self, module):
        # type: (Any) -> None
        pass


def lines(value):
    # type: (Any) -> list[str]
    items = value.splitlines() if hasattr(value, "splitlines") else value or ()
    found = (str(item).split(" #")[0].strip() for item in items)
    return [line for line in found if line and not line.startswith(("#", "-"))]


def report_setup(**keywords):
    # type: (**Any) -> None
    declared = __import__("setuptools").Distribution()
    try:
        declared.parse_config_files()
    except Exception:  # setup.cfg may name attributes of a package that is not built yet
        pass

    def value(name):
        # type: (str) -> Any
        return keywords.get(name) or getattr(declared, name, None)

    extras = dict(getattr(declared, "extras_require", None) or {})
    extras.update(keywords.get("extras_require") or {})
    imported = [name for name, module in sys.modules.items() if type(module) is PlaceholderModule]
    result = {
        "name": str(keywords.get("name") or declared.metadata.name or ""),
        "requires": {str(key): lines(v) for key, v in extras.items()},
        "requires_python": str(value("python_requires") or ""),
        "build_requires": lines(value("setup_requires")),
        "imports": sorted({name.split(".")[0] for name in imported}),
        "compiles": any(keywords.get(keyword) for keyword in NATIVE_KEYWORDS),
        "custom_build": bool(set(keywords.get("cmdclass") or ()) & {"build", "build_ext"}),
        "nvcc": "used" if cuda_extensions else "",
        "deferred": bool(keywords.get("pbr")),
    }  # type: dict[str, Any]
    result["requires"][""] = lines(value("install_requires"))
    os.write(1, ("\n" + MARK + json.dumps(result) + "\n").encode())
    os._exit(0)


def run_setup(placeholders):
    # type: (list[str]) -> None
    for name in ("setuptools", "distutils.core"):
        __import__(name)
        vars(sys.modules[name])["setup"] = report_setup
    sys.meta_path.append(PlaceholderFinder(placeholders))
    sys.argv[:] = ["setup.py", "egg_info"]
    sys.path[0] = os.getcwd()
    __import__("runpy").run_path(os.path.abspath("setup.py"), run_name="__main__")


def setup_output(placeholders, env):
    # type: (list[str], dict[str, str]) -> str
    child = subprocess.Popen(
        [sys.executable, SCRIPT, "--setup"] + placeholders,  # noqa: RUF005
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=dict(os.environ, **env),
    )
    return child.communicate()[0].decode("utf-8", "replace")


def describe_setup():
    # type: () -> Any
    """Runs setup.py in a child process, and returns what it gave setup(), or its failure.

    After a failure it tries again with a placeholder for the missing module. They are added only on
    need, so that `except ImportError` keeps its meaning.
    """
    placeholders = []  # type: list[str]
    while True:
        output = setup_output(placeholders, {})
        if MARK in output:
            found = json.loads(output.split(MARK)[-1])
            if found["nvcc"] and MARK not in setup_output(placeholders, {WITHOUT_CUDA: "1"}):
                found["nvcc"] = "required"
            return found
        missing = re.findall(r"No module named '?(\w+)", output)[-1:]
        more = [name for name in missing or USUAL_IMPORTS if name not in placeholders]
        if not more or len(placeholders) > 20:
            return {"failure": output[-2000:] or "setup.py never calls setup()"}
        placeholders += more


def unpack(path):
    # type: (str) -> str
    if os.path.isdir(path):
        return path
    folder = tempfile.mkdtemp()
    if zipfile.is_zipfile(path):
        zipfile.ZipFile(path).extractall(folder)
    else:
        tarfile.open(path).extractall(folder)  # noqa: SIM115
    inside = glob.glob(os.path.join(folder, "*"))
    return inside[0] if len(inside) == 1 and os.path.isdir(inside[0]) else folder


def text_of(pattern):
    # type: (str) -> Any
    for path in glob.glob(pattern):
        with open(path, "rb") as file:
            return file.read().decode("utf-8-sig", "replace")
    return None


def main(path):
    # type: (str) -> None
    os.chdir(unpack(path))
    names = (name for _, _, files in os.walk(".") for name in files)
    found = {
        "has_native_code": any(name.endswith(NATIVE_FILES) for name in names),
        "pyproject": text_of("pyproject.toml"),
        "pkg_info": text_of("PKG-INFO"),
        "requires_txt": text_of("*.egg-info/requires.txt"),
    }  # type: dict[str, Any]
    # pyproject.toml may leave its requirements to such files, and this Python may not read TOML.
    named = re.findall(r"""["']([\w./-]+\.(?:txt|in|pip))["']""", found["pyproject"] or "")
    found["files"] = {name: lines(text_of(name)) for name in named if os.path.isfile(name)}
    if os.path.exists("setup.cfg") and not os.path.exists("setup.py"):
        with open("setup.py", "w") as file:
            file.write("import setuptools\nsetuptools.setup()\n")
    found["setup"] = describe_setup() if os.path.exists("setup.py") else None
    print(json.dumps(found))


SCRIPT = os.path.abspath(__file__)

if __name__ == "__main__":
    if sys.argv[1] == "--setup":
        run_setup(sys.argv[2:])
    else:
        main(sys.argv[1])
