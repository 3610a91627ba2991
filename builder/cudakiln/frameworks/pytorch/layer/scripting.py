"""TorchScript compiles source, so what it runs has the installed release's meanings."""

import inspect

from cudakiln.frameworks.pytorch.layer.switches import before, changed, function
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_SAMPLERS = ("aten::grid_sampler", "aten::affine_grid_generator")


def install(torch):
    # type: (Any) -> None
    if before(2, 0):
        _compile_originals(torch.jit._recursive, torch.jit._builtins)
    if changed(1, 6):
        function(torch.jit, "script")(_script)


def _compile_originals(recursive, builtins):
    # type: (Any, Any) -> None
    """After `from torch import div`, the compiler meets the layer's function by that name."""
    compile_function, find_builtin = recursive.try_compile_fn, builtins._find_builtin

    def original(found):
        # type: (Any) -> Any
        is_ours = inspect.isfunction(found) and found.__module__.startswith("cudakiln.")
        return getattr(found, "original", found) if is_ours else found

    recursive.try_compile_fn = lambda found, place: compile_function(original(found), place)
    builtins._find_builtin = lambda found: find_builtin(original(found))


def _script(new, source, optimize=None, _frames_up=0, *arguments, **options):
    # type: (Any, Any, Any, Any, *Any, **Any) -> Any
    compiled = new(source, optimize, _frames_up + 2, *arguments, **options)
    if compiled is source:  # PYTORCH_JIT=0, or it was compiled already
        return source
    if inspect.isfunction(source):
        # Run as Python, a function keeps its old meanings.
        for name in ("graph", "graph_for", "code", "save", "save_to_buffer"):
            setattr(source, name, getattr(compiled, name))
        return source
    graph = str(getattr(compiled, "inlined_graph", ""))
    if before(1, 4) and any(each in graph for each in _SAMPLERS):
        raise NotRestored(
            "PyTorch 1.4 changed align_corners in grid_sample, which this scripted module calls",
            "Set PYTORCH_JIT=0, or use torch.jit.trace.",
        )
    return compiled
