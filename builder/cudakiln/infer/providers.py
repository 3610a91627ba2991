"""Which package gives an import. A name that no table holds may be anybody's on PyPI."""

import sys

from packaging.utils import canonicalize_name

from cudakiln.infer.tables import packages


def is_standard(module: str) -> bool:
    """Whether some Python has this module, or every image does."""
    always = ("setuptools", "pkg_resources", "pip", "__main__")
    return module in sys.stdlib_module_names or module in (*packages().python2_modules, *always)


def package_of(name: str) -> str | None:
    """The package that holds a dotted name."""
    module, table = name.partition(".")[0], packages()
    found = table.imports.get(module) or (module in table.imported_as_named and module)
    return canonicalize_name(found) if found else None
