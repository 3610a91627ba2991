"""How modules were initialised, named and padded."""

import math
from collections import OrderedDict

from cudakiln.frameworks.pytorch.layer.switches import (
    changed,
    function,
    mark_instances,
    marked_method,
    method,
    torch,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_nn = torch.nn
_CONVOLUTIONS = (_nn.Conv1d, _nn.Conv2d, _nn.Conv3d)
_TRANSPOSED = (_nn.ConvTranspose1d, _nn.ConvTranspose2d, _nn.ConvTranspose3d)


def install(torch):
    # type: (Any) -> None
    if changed(1, 2):
        mark_instances(_nn.BatchNorm2d, _nn.InstanceNorm2d, _nn.SyncBatchNorm)
        marked_method(_nn.modules.batchnorm._NormBase, "reset_parameters")(_uniform_scales)
        mark_instances(_nn.MultiheadAttention)
        marked_method(_nn.MultiheadAttention, "_reset_parameters")(_each_projection_alone)
    if changed(1, 0):
        mark_instances(_nn.modules.conv._ConvNd, *_CONVOLUTIONS + _TRANSPOSED)
        marked_method(_nn.modules.conv._ConvNd, "reset_parameters")(_by_input_channels)
    if changed(1, 5):
        for kind in _CONVOLUTIONS:
            method(kind, "__init__")(_halve_circular_padding)
        function(_nn.utils, "clip_grad_norm_", "clip_grad_norm")(_norm_as_number)
    if changed(1, 7):
        method(_nn.ModuleDict, "__init__", "update")(_in_order_of_keys)
    if changed(0, 4):
        method(_nn.Module, "add_module")(_add_under_any_name)
    if changed(1, 9):
        method(_nn.Module, "train")(lambda new, self, mode=True: new(self, bool(mode)))


def _uniform_scales(new, self):
    # type: (Any, Any) -> None
    new(self)
    if self.affine:
        _nn.init.uniform_(self.weight)


def _each_projection_alone(new, self):
    # type: (Any, Any) -> None
    new(self)
    if self.in_proj_weight is not None:
        for weight in self.in_proj_weight.data.chunk(3):
            _nn.init.xavier_uniform_(weight)
        _nn.init.xavier_uniform_(self.out_proj.weight)


def _by_input_channels(new, self):
    # type: (Any, Any) -> None
    """The bound now goes by the weight's shape, which differs with groups or when transposed."""
    bound = 1 / math.sqrt(self.in_channels * self.weight[0, 0].numel())
    for each in (self.weight, self.bias):
        if each is not None:
            _nn.init.uniform_(each, -bound, bound)


def _halve_circular_padding(new, self, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> None
    new(self, *arguments, **options)
    if self.padding_mode == "circular":  # `padding` was the sum of both sides
        sides = [each for pad in reversed(self.padding) for each in ((pad + 1) // 2, pad // 2)]
        self._reversed_padding_repeated_twice = sides


def _norm_as_number(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> Any
    return float(new(*arguments, **options))


def _in_order_of_keys(new, self, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> None
    """The order decides which parameter an optimiser's saved state goes to."""
    if arguments and type(arguments[0]) is dict:
        arguments = (OrderedDict(sorted(arguments[0].items())),)
    new(self, *arguments, **options)


def _add_under_any_name(new, self, name, module):
    # type: (Any, Any, str, Any) -> None
    if "." in name:
        self._modules[name] = module
    else:
        new(self, name, module)
