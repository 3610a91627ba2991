"""A stand-in for a later release: today's source with other comments, checks and version."""

import shutil
from pathlib import Path

import cudakiln
from cudakiln.recipe.catalog import catalog_folder

VERSION = "99.0.0"


def append(path, text):
    path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")


def later_cudakiln(folder):
    """Returns the package's folder. Its parent goes in PYTHONPATH."""
    package = folder / "cudakiln"
    shutil.copytree(Path(cudakiln.__file__).parent, package, dirs_exist_ok=True)
    (package / "recipes").symlink_to(catalog_folder())
    append(package / "__init__.py", f'__version__ = "{VERSION}"\n')
    guest = [*package.glob("guest/**/*.py"), *package.glob("frameworks/*/probe*.py")]
    guest = [path for path in guest if path.parent.name != "layer"]  # it has a revision
    templates = list(package.glob("**/*.j2"))
    assert guest
    assert templates
    for path in guest:
        append(path, "\nREWORDED = True  # by a later release\n")
    for path in templates:
        append(path, "# Reworded by a later release.\n")
    return package
