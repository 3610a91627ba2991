"""What any old code misses in a newer Python and NumPy."""

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import after_import
from cudakiln.guest.layer.patching import bring_back

if TYPE_CHECKING:
    from typing import Any  # noqa: F401


def install():
    # type: () -> None
    after_import("numpy", _numpy)


def _numpy(numpy):
    # type: (Any) -> None
    bring_back(numpy, {kind.__name__: kind for kind in (bool, int, float, complex, object, str)})
