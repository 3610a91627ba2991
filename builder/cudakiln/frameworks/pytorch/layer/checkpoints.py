"""Loading what old releases saved."""

import inspect
import os

from cudakiln.frameworks.pytorch.layer.switches import (
    MARK,
    before,
    changed,
    function,
    method,
    torch,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_nn = torch.nn
_InstanceNorm = _nn.modules.instancenorm._InstanceNorm


def install(torch):
    # type: (Any) -> None
    if changed(2, 6):
        function(torch, "load")(_load_anything)
    if before(2, 0):
        function(torch, "load")(_load_and_complete)
    if changed(1, 4):
        _nn.RNNBase.__setstate__ = _with_flat_weights(_nn.RNNBase.__setstate__)
    if changed(1, 0):
        method(_nn.Module, "load_state_dict")(_load_state)
        method(_nn.Module, "state_dict")(_state_without_counters)


def _load_anything(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> Any
    """As the old release did, this runs whatever code the file names."""
    if options.get("weights_only") is None and "TORCH_FORCE_WEIGHTS_ONLY_LOAD" not in os.environ:
        options["weights_only"] = False
    return new(*arguments, **options)


def _with_flat_weights(set_state):
    # type: (Any) -> Any
    """This cannot wait for `_complete`: without them, unpickling itself fails."""

    def with_flat_weights(self, state):
        # type: (Any, Any) -> None
        if "_flat_weights" not in state and "_all_weights" in state:
            names = [name for layer in state["_all_weights"] for name in layer]
            weights = [state["_parameters"].get(name) for name in names]
            state = dict(state, _flat_weights_names=names, _flat_weights=weights)
        set_state(self, state)

    return with_flat_weights


def _load_and_complete(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> Any
    loaded = new(*arguments, **options)
    inside = loaded.values() if isinstance(loaded, dict) else loaded
    for each in inside if isinstance(loaded, (dict, list, tuple)) else [loaded]:
        if isinstance(each, _nn.Module) and not isinstance(each, torch.jit.ScriptModule):
            _complete(each)
    return loaded


def _complete(model):
    # type: (Any) -> None
    """A whole pickled model lacks the attributes that its modules have gained since."""
    for module in model.modules():
        state = vars(module)
        for name, value in vars(_nn.Module()).items():
            state.setdefault(name, value)
        kind = next(each for each in type(module).__mro__ if each.__module__.startswith("torch."))
        if kind is not _nn.Module:
            state[MARK] = True
            _complete_settings(module, kind)


def _complete_settings(module, kind):
    # type: (Any, Any) -> None
    state = vars(module)
    if isinstance(module, _nn.modules.loss._Loss) and "reduction" not in state:
        old = state.get("size_average"), state.get("reduce")
        module.reduction = _nn._reduction.legacy_get_string(*old, emit_warning=False)
    if isinstance(module, _nn.Upsample) and "align_corners" not in state:  # saved before 0.4
        module.align_corners = None if module.mode == "nearest" else True
    for name, parameter in inspect.signature(kind.__init__).parameters.items():
        is_setting = parameter.default is not parameter.empty and name not in ("device", "dtype")
        if is_setting and not hasattr(module, name):
            state[name] = parameter.default
    if isinstance(module, _nn.modules.batchnorm._NormBase):
        if not hasattr(module, "num_batches_tracked"):
            module.register_buffer("num_batches_tracked", torch.tensor(0))
        if isinstance(module, _InstanceNorm) and not module.track_running_stats:
            module.running_mean = module.running_var = module.num_batches_tracked = None
    if isinstance(module, _nn.modules.conv._ConvNd):
        state.setdefault("_reversed_padding_repeated_twice", [0] * 2 * len(module.kernel_size))


def _load_state(new, model, state_dict, strict=True):
    # type: (Any, Any, Any, bool) -> Any
    """InstanceNorm once saved statistics that it never used."""
    unused = {
        name + ("." if name else "") + buffer
        for name, module in model.named_modules()
        if isinstance(module, _InstanceNorm) and not module.track_running_stats
        for buffer in ("running_mean", "running_var")
    }
    kept = type(state_dict)(state_dict)
    for key in unused.intersection(kept):
        del kept[key]
    counters = {key: value for key, value in model.state_dict().items() if _is_counter(key)}
    for key, value in counters.items():
        kept.setdefault(key, value)
    if hasattr(state_dict, "_metadata"):
        kept._metadata = state_dict._metadata
    if strict and set(kept) == set(model.state_dict()):
        strict = False  # its own check would miss a module with a dot in its name
    return new(model, kept, strict)


def _state_without_counters(new, model, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    """Code that pairs two state dicts by position would be put out by BatchNorm's counter."""
    state = new(model, *arguments, **options)
    if before(0, 4, 1):
        for key in list(filter(_is_counter, state)):
            del state[key]
        for each in getattr(state, "_metadata", {}).values():
            each["version"] = 1
    return state


def _is_counter(key):
    # type: (str) -> bool
    return key.endswith("num_batches_tracked")
