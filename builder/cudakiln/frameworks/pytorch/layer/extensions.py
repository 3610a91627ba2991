"""Lets old C++ and CUDA extensions compile, by the headers in include/.

Each folder there is named after the release that removed what it holds. A header that PyTorch still
has is extended through `#include_next`, so the folders come first in the search.
"""

import functools
import os

from cudakiln.frameworks.pytorch.layer.switches import changed, installed
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_INCLUDE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "include")
_OLD_STANDARDS = ("-std=c++11", "-std=c++0x") + (("-std=c++14",) if installed >= (2, 0) else ())


def install(module):
    # type: (Any) -> None
    folders = [
        os.path.join(_INCLUDE, name)
        for name in sorted(os.listdir(_INCLUDE))
        if changed(*map(int, name.split("_")))
    ]
    own_paths = module.include_paths

    @functools.wraps(own_paths)
    def include_paths(*arguments, **options):
        # type: (*Any, **Any) -> Any
        return folders + own_paths(*arguments, **options)

    module.include_paths = include_paths
    for name in ("CppExtension", "CUDAExtension", "load", "load_inline"):
        setattr(module, name, _with_todays_standard(getattr(module, name)))


def _with_todays_standard(build):
    # type: (Any) -> Any
    """PyTorch's headers need a newer C++, which it asks for only if the extension names none."""

    @functools.wraps(build)
    def call(*arguments, **options):
        # type: (*Any, **Any) -> Any
        for name in ("extra_compile_args", "extra_cflags", "extra_cuda_cflags"):
            if options.get(name):
                options[name] = _without_old_standards(options[name])
        return build(*arguments, **options)

    return call


def _without_old_standards(flags):
    # type: (Any) -> Any
    if isinstance(flags, dict):
        return {compiler: _without_old_standards(each) for compiler, each in flags.items()}
    return [each for each in flags if each.replace("--std", "-std") not in _OLD_STANDARDS]
