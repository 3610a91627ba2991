"""The project's own package in real images, on Python 3.8 and 2.7."""

import shutil
import subprocess

import pytest

from support.cli import cudakiln
from support.recipes import discard
from support.repositories import write_project

pytestmark = [pytest.mark.network, pytest.mark.catalog]

NAME = "editable-test"
RECIPE = f"{NAME}.yaml"
OLD_STACK = "frameworks: {chainer: 1.8.1}\npython: 2.7\ncuda: 7.5\ncudnn: 3\n"
SRC_LAYOUT = {
    "setup.py": """
        import a_module_that_is_gone
        from setuptools import find_packages, setup

        setup(
            name="Graph_Net",
            version=a_module_that_is_gone.version(),
            package_dir={"": "src"},
            packages=find_packages("src"),
            install_requires=["chainer==7.8.1", "numpy<1.24"],
            entry_points={"console_scripts": ["graphnet-size = graphnet.sizes:main"]},
            scripts=["bin/greet"],
        )
        """,
    "bin/greet": "#!/usr/bin/python2\nimport graphnet\nprint('greetings', graphnet.__version__)\n",
    "src/graphnet/__init__.py": "__version__ = '1.2'\n",
    "src/graphnet/sizes.py": "HIDDEN = 4\ndef main():\n    print('hidden', HIDDEN)\n",
    "src/six.py": "raise SystemExit('the installed six is hidden')\n",
    "tools/train.py": "import chainer\nfrom graphnet.sizes import main\nmain()\n",
}
CYTHON = {
    "requirements.txt": "chainer==7.8.1\nnumpy<1.24\n-e .\n",
    "setup.py": """
        import numpy
        from Cython.Build import cythonize
        from setuptools import Extension, setup

        with open("boxes/version.py", "w") as file:
            file.write("__version__ = '0.3'")
        fast = Extension("boxes.fast", ["boxes/fast.pyx"], include_dirs=[numpy.get_include()])
        setup(name="boxes", version="0.3", packages=["boxes"], ext_modules=cythonize([fast]))
        """,
    "boxes/__init__.py": "from .version import __version__\nSCALE = 1\n",
    "boxes/fast.pyx": "def area(int w, int h):\n    return w * h\n",
    "boxes/fast.so": "left by a build for another Python",
    "tools/train.py": "import boxes.fast\nprint(boxes.fast.area(2, 3) * boxes.SCALE)\n",
}
IN_PLACE = {
    "lib/setup.py": """
        from distutils.core import setup
        from distutils.extension import Extension
        from Cython.Distutils import build_ext

        print "building"
        overlaps = Extension("utils.cython_bbox", ["utils/bbox.pyx"])
        setup(name="rcnn", ext_modules=[overlaps], cmdclass={"build_ext": build_ext})
        """,
    "lib/utils/__init__.py": "",
    "lib/utils/bbox.pyx": "def double(int n):\n    return 2 * n\n",
    "nets/setup.py": "from setuptools import setup\nsetup(name='zoo', package_dir={'zoo': 'v2'})\n",
    "nets/v2/__init__.py": "",
    "nets/v2/vgg.py": "DEPTH = 16\n",
    "tools/train.py": """
        import pkg_resources
        from utils.cython_bbox import double
        from zoo.vgg import DEPTH

        print double(DEPTH), pkg_resources.get_distribution("rcnn").project_name
        """,
    RECIPE: f"{OLD_STACK}pip: [-e lib, -e nets]\n",
}


@pytest.fixture(autouse=True)
def images(engine):
    yield
    discard(engine, f"cudakiln/{NAME}")


def build(recipe):
    return cudakiln("build", recipe, "--cpu", "--json").ok().json[0]


def run(target, script, folder, *flags):
    arguments = ("run", target, "--cpu", *flags, "--", "sh", "-ec", script)
    return cudakiln(*arguments, cwd=folder, stdin=subprocess.DEVNULL)


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_a_src_layout_whose_recipe_is_elsewhere(tmp_path):
    project = write_project(tmp_path / "code" / "paper", SRC_LAYOUT)
    elsewhere = write_project(tmp_path / "recipes", {"extra/mine.py": "print('mine')\n"})
    recipe = elsewhere / RECIPE
    cudakiln("init", project, "--output", recipe).ok()
    recipe.write_text(recipe.read_text() + "check: graphnet-size\n")
    image = build(recipe)["image"]

    (project / "src/graphnet/sizes.py").write_text("def main():\n    print('edited')\n")
    version = "import importlib.metadata as m, mine; print(m.version('graph-net'))"
    script = f'graphnet-size; greet; cd /tmp; python -c "{version}"'
    done = run(recipe, script, elsewhere, "-e", f"PYTHONPATH={elsewhere}/extra").ok()
    assert done.stdout.split("\n") == ["edited", "greetings 1.2", "mine", "1.2", ""]
    assert f"{project} is mounted too read-only" in done.stderr
    assert run(image, "cd tools; python train.py", project).ok().stdout == "edited\n"
    assert "not mounted here" in run(image, "greet", elsewhere).stderr
    assert f"CUDAKILN_EDITABLE_1={project}" in run(recipe, "true", elsewhere, "--dry-run").stdout
    report = cudakiln("verify", recipe, "--cpu", "--json").ok()
    assert '"detail": "edited"' in report.stdout


def test_only_a_change_to_what_is_compiled_rebuilds(tmp_path):
    project = write_project(tmp_path / "paper", CYTHON)
    cudakiln("init", "--output", RECIPE, ".", cwd=project).ok()
    before = files_in(project)
    image = build(project / RECIPE)["image"]
    assert run(RECIPE, "python tools/train.py", project).ok().stdout == "6\n"
    assert files_in(project) - before == {project / f"{NAME}.lock"}

    moved = shutil.move(project, tmp_path / "another name")
    write_project(moved, {"boxes/__init__.py": "SCALE = 10\n", "saved/run1/fast.pyx": "a copy"})
    assert build(moved / RECIPE)["image"] == image
    assert run(RECIPE, "python tools/train.py", moved).ok().stdout == "60\n"

    write_project(moved, {"boxes/fast.pyx": "def area(int w, int h):\n    return w + h\n"})
    assert build(moved / RECIPE)["image"] != image
    assert run(f"../{RECIPE}", "python train.py", moved / "tools").ok().stdout == "50\n"


def test_python_2_with_a_library_built_in_place(tmp_path):
    build(write_project(tmp_path, IN_PLACE) / RECIPE)
    assert run(RECIPE, "python tools/train.py", tmp_path).ok().stdout == "32 rcnn\n"


def test_a_package_with_no_cpu_build_says_what_to_do(tmp_path):
    files = {
        "setup.py": "raise EnvironmentError('nvcc is not there')\nsetup(ext_modules=[nms])\n",
        "nms/kernel.cu": "",
        RECIPE: f"{OLD_STACK}pip: [-e .]\n",
    }
    done = cudakiln("build", write_project(tmp_path, files) / RECIPE, "--cpu")
    assert done.status == 1
    for words in ("nvcc is not there", "Build the CUDA flavour", "PYTHONPATH under `env`"):
        assert words in done.stderr
