"""Version 1's chainer.links, with their arguments and initial values."""

import functools
import math

from cudakiln.frameworks.chainer.layer.arguments import by_name
from cudakiln.frameworks.chainer.layer.functions import call_as_told
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import after_import
from cudakiln.guest.layer.patching import bring_back, restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_FILTERS = "in_channels out_channels ksize stride pad "
_STEPPED = ("NStep%s%s" % (a, b) for a in ("", "Bi") for b in ("GRU", "LSTM", "RNNReLU", "RNNTanh"))
_STEPS = dict.fromkeys(_STEPPED, "n_layers in_size out_size dropout use_cudnn")
# The arguments of 1.24's constructors, where they have changed.
_CONSTRUCTORS = dict(
    _STEPS,
    Convolution2D=_FILTERS + "wscale bias nobias use_cudnn initialW initial_bias deterministic",
    ConvolutionND="ndim " + _FILTERS + "initialW initial_bias use_cudnn cover_all",
    Deconvolution2D=_FILTERS
    + "wscale bias nobias outsize use_cudnn initialW initial_bias deterministic",
    DeconvolutionND="ndim " + _FILTERS + "outsize initialW initial_bias use_cudnn",
    DilatedConvolution2D=_FILTERS + "dilate wscale bias nobias use_cudnn initialW initial_bias",
    Linear="in_size out_size wscale bias nobias initialW initial_bias",
    Maxout="in_size out_size pool_size wscale initialW initial_bias",
    MLPConvolution2D=_FILTERS + "wscale activation use_cudnn conv_init bias_init",
    StatefulZoneoutLSTM="in_size out_size c_ratio h_ratio train",
)
_UNDER_FUNCTIONS = (
    "BatchNormalization Bilinear BinaryHierarchicalSoftmax Convolution2D DilatedConvolution2D "
    "EmbedID Inception InceptionBN Linear NegativeSampling Parameter PReLU"
)


def restore_all(written_for, chainer):
    # type: (tuple[int, ...], Any) -> None
    links = chainer.links
    for name, order in _CONSTRUCTORS.items():
        _constructor(written_for, chainer, getattr(links, name), order)
    _recurrent(written_for, chainer)
    _modes(chainer)
    for kind in (chainer.initializers.GlorotNormal, chainer.initializers.GlorotUniform):
        _glorot(kind)
    bring_back(chainer.functions, {name: getattr(links, name) for name in _UNDER_FUNCTIONS.split()})


def _constructor(written_for, chainer, kind, order):
    # type: (tuple[int, ...], Any, Any, str) -> None
    @restore(kind, "__init__")
    def initialise(new, self, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        named = by_name(order, arguments, options)
        kept = {"use_cudnn": True, "deterministic": False, "wscale": 1, "train": True}
        kept = {key: named.pop(key, usual) for key, usual in kept.items() if key in order.split()}
        if "bias" in order.split() and named.get("initial_bias") is None:
            named["initial_bias"] = named.get("bias", 0)
        named.pop("bias", None)
        if kind is chainer.links.ConvolutionND:  # where no initial value meant no bias
            named["nobias"] = named.get("initial_bias") is None
        if kind is chainer.links.DeconvolutionND:
            named["nobias"] = named.get("initial_bias", 0) is None
        new(self, **named)
        vars(self).update(kept)
        if kept.get("deterministic"):
            chainer.global_config.cudnn_deterministic = True
        if "wscale" in kept:
            _scale(written_for, chainer, self, kept["wscale"], named.get("initialW"))


def _scale(written_for, chainer, link, wscale, given):
    # type: (tuple[int, ...], Any, Any, float, Any) -> None
    """From 1.9 on, `wscale` scaled the variance, and also that of weights that were given."""
    factor = math.sqrt(wscale) if written_for >= (1, 9) else wscale if given is None else 1
    if written_for < (1, 9) and given is None and isinstance(link, chainer.links.Deconvolution2D):
        factor *= math.sqrt(link.W.shape[1] / link.W.shape[0])  # it counted the input channels
    for weights in (each for each in link.params() if each.name == "W" and factor != 1):
        if weights.array is None:
            weights.initializer = _Scaled(weights.initializer, factor)
        else:
            weights.array *= factor


class _Scaled(object):
    def __init__(self, initializer, factor):
        # type: (Any, float) -> None
        self.initializer, self.factor = initializer, factor
        self.dtype = getattr(initializer, "dtype", None)

    def __call__(self, array):
        # type: (Any) -> None
        self.initializer(array)
        array *= self.factor


def _glorot(kind):
    # type: (Any) -> None
    """The fan-out was the number of filters, whatever their size. Links call it for old code."""
    new = kind.__call__

    @restore(kind, "__init__")
    def initialise(new, self, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        new(self, *arguments, **options)
        self.is_old = True

    def call(self, array):
        # type: (Any, Any) -> None
        new(self, array)
        if getattr(self, "is_old", False):
            fan_in, filters = array[0].size, len(array)
            array *= math.sqrt((fan_in + filters * array[0, 0].size) / (fan_in + filters))

    kind.__call__ = call


def _recurrent(written_for, chainer):
    # type: (tuple[int, ...], Any) -> None
    links = chainer.links

    def lstm(new, self, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        order = "in_size out_size lateral_init upward_init bias_init forget_bias_init"
        named = dict({"forget_bias_init": 0}, **by_name(order, arguments, options))
        if written_for >= (1, 9):
            new(self, **named)
            return
        new(self, lateral_init=0, upward_init=0, **named)
        for part in (self.upward, self.lateral):  # drawn whole, and not gate by gate
            chainer.initializers.LeCunNormal()(part.W.array)

    restore(links.LSTM, "__init__")(lstm)
    restore(links.StatelessLSTM, "__init__")(lstm)

    @restore(links.GRU, "__init__")
    def gru(new, self, n_units, n_inputs=None, *arguments, **options):
        # type: (Any, Any, int, int | None, *Any, **Any) -> None
        new(self, n_inputs or n_units, n_units, *arguments, **options)

    restore(links.GRU, "__call__")(lambda new, self, h, x: links.StatelessGRU.forward(self, h, x))

    if written_for < (1, 9):

        @restore(links.EmbedID, "__init__")
        def embed(new, self, in_size, out_size, ignore_label=None):
            # type: (Any, Any, int, int, int | None) -> None
            new(self, in_size, out_size, ignore_label=ignore_label)


def _modes(chainer):
    # type: (Any) -> None
    """Links that were told by an argument or an attribute whether they were training."""
    links = chainer.links

    def told(kind, order, is_training, method="__call__"):
        # type: (Any, str, Any, str) -> None
        @restore(kind, method)
        def call(new, self, *arguments, **options):
            # type: (Any, Any, *Any, **Any) -> Any
            named = by_name(order, arguments, options)
            test, train = named.pop("test", None), named.pop("train", None)
            if train is None:
                train = is_training(self) if test is None else not test
            with chainer.using_config("enable_backprop", _builds_graph(chainer, named)):
                return call_as_told(chainer, functools.partial(new, self), dict(named, train=train))

    for name in _STEPS:
        order = "hx cx xs train" if name.endswith("LSTM") else "hx xs train"
        told(getattr(links, name), order, lambda self: True)
    links.InceptionBN.train = True
    told(links.InceptionBN, "x test", lambda self: self.train)
    told(links.StatefulZoneoutLSTM, "x", lambda self: self.train)
    for kind in (links.VGG16Layers, links.GoogLeNet, links.model.vision.resnet.ResNetLayers):
        flag = "train" if kind is links.GoogLeNet else "test"
        told(kind, "x layers " + flag, lambda self: False)
        told(kind, "images layers size %s volatile" % flag, lambda self: False, "extract")
    after_import(
        "chainer.links.caffe",
        lambda caffe: told(caffe.CaffeFunction, "inputs outputs disable train", lambda self: True),
    )


def _builds_graph(chainer, named):
    # type: (Any, dict[str, Any]) -> bool
    is_volatile = named.pop("volatile", False) in (True, "on", "ON")
    return bool(chainer.config.enable_backprop) and not is_volatile
