"""chainer.functions, with its old arguments, shapes and classes."""

import sys

from cudakiln.frameworks.chainer.layer.arguments import by_name
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored, bring_back, restore

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

_chainer = sys.modules["chainer"]  # type: Any
_STEPS = "n_layers dropout_ratio hx %s ws bs xs train use_cudnn activation"
# The arguments of 1.24, where they had `train`, `use_cudnn` or `deterministic` among them.
_VERSION_1 = {
    "average_pooling_2d": "x ksize stride pad use_cudnn",
    "average_pooling_nd": "x ksize stride pad use_cudnn",
    "batch_normalization": "x gamma beta eps running_mean running_var decay use_cudnn",
    "convolution_2d": "x W b stride pad use_cudnn cover_all deterministic",
    "convolution_nd": "x W b stride pad use_cudnn cover_all",
    "deconvolution_2d": "x W b stride pad outsize use_cudnn deterministic",
    "deconvolution_nd": "x W b stride pad outsize use_cudnn",
    "dilated_convolution_2d": "x W b stride pad dilate use_cudnn cover_all",
    "dropout": "x ratio train",
    "fixed_batch_normalization": "x gamma beta mean var eps use_cudnn",
    "log_softmax": "x use_cudnn",
    "max_pooling_2d": "x ksize stride pad cover_all use_cudnn",
    "max_pooling_nd": "x ksize stride pad cover_all use_cudnn",
    "n_step_bigru": _STEPS % "",
    "n_step_bilstm": _STEPS % "cx",
    "n_step_birnn": _STEPS % "",
    "n_step_gru": _STEPS % "",
    "n_step_lstm": _STEPS % "cx",
    "n_step_rnn": _STEPS % "",
    "relu": "x use_cudnn",
    "sigmoid": "x use_cudnn",
    "sigmoid_cross_entropy": "x t use_cudnn normalize reduce",
    "softmax": "x use_cudnn axis",
    "softmax_cross_entropy": "x t use_cudnn normalize cache_score class_weight ignore_label reduce",
    "spatial_transformer_grid": "theta output_shape use_cudnn",
    "spatial_transformer_sampler": "x grid use_cudnn",
    "split_axis": "x indices_or_sections axis force_tuple",
    "tanh": "x use_cudnn",
    "zoneout": "h x ratio train",
}
# Classes that version 5 hid, by the function whose module has each, and with their arguments.
_CLASSES = {
    "AveragePooling2D": ("average_pooling_2d", "ksize stride pad cover_all use_cudnn"),
    "ClippedReLU": ("clipped_relu", "z"),
    "ELU": ("elu", "alpha"),
    "Identity": ("identity", ""),
    "LeakyReLU": ("leaky_relu", "slope"),
    "MaxPooling2D": ("max_pooling_2d", "ksize stride pad cover_all use_cudnn"),
    "ReLU": ("relu", "use_cudnn"),
    "Sigmoid": ("sigmoid", "use_cudnn"),
    "Tanh": ("tanh", "use_cudnn"),
}


def restore_all(written_for, chainer):
    # type: (tuple[int, ...], Any) -> None
    functions = chainer.functions

    def everywhere(name, old):
        # type: (str, Callable[..., Any]) -> None
        """Old code also imports a function from the module that defines it."""
        for owner in (sys.modules[getattr(functions, name).__module__], functions):
            restore(owner, name)(old)

    if written_for < (2,):
        for name, order in _VERSION_1.items():
            old = _configured(chainer, order, _defaults(written_for, name))
            is_exact = name == "fixed_batch_normalization" and written_for < (1, 21)
            everywhere(name, _without_eps(written_for, old) if is_exact else old)
    if written_for < (3,):

        def matmul(new, a, b, transa=False, transb=False):
            # type: (Any, Any, Any, bool, bool) -> Any
            """A vector was a column."""
            a, b = (each.reshape(-1, 1) if each.ndim == 1 else each for each in (a, b))
            return new(a, b, transa, transb)

        everywhere("matmul", matmul)
    if written_for < (5,):
        classes = {name: _node_class(chainer, name, *row) for name, row in _CLASSES.items()}
        bring_back(functions, classes)
        everywhere("spatial_pyramid_pooling_2d", _pyramid)

        def leaky_relu(new, x, slope=0.2):
            # type: (Any, Any, float) -> Any
            """The gradient at 0 was that of the positive side."""
            return _Piecewise.of(x, lambda x: new(x, slope), lambda x: (x < 0) * (slope - 1) + 1)

        everywhere("leaky_relu", leaky_relu)

    def clip(new, x, x_min, x_max):
        # type: (Any, Any, float, float) -> Any
        """There was no gradient at the bounds."""
        return _Piecewise.of(x, lambda x: new(x, x_min, x_max), lambda x: (x_min < x) * (x < x_max))

    everywhere("clip", clip)


class _Piecewise(_chainer.FunctionNode):  # type: ignore[misc]
    """A piecewise linear function with the given slopes, which differ from Chainer's at corners."""

    @classmethod
    def of(cls, x, function, slopes):
        # type: (Any, Callable[[Any], Any], Callable[[Any], Any]) -> Any
        node = cls()
        node.function, node.slopes = function, slopes
        return node.apply((x,))[0]

    def forward(self, inputs):
        # type: (Any) -> Any
        self.retain_inputs((0,))
        return (self.function(inputs[0]).array,)

    def backward(self, indexes, gradients):
        # type: (Any, Any) -> Any
        (x,) = self.get_retained_inputs()
        return (gradients[0] * x.xp.asarray(self.slopes(x.array), x.dtype),)


def _defaults(written_for, name):
    # type: (tuple[int, ...], str) -> dict[str, Any]
    if name.endswith("batch_normalization") and written_for < (1, 14):
        return {"eps": 1e-5}
    return {"force_tuple": False} if name == "split_axis" else {}


def _configured(chainer, order, defaults):
    # type: (Any, str, dict[str, Any]) -> Callable[..., Any]
    def call(new, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        named = dict(defaults, **by_name(order, arguments, options))
        return call_as_told(chainer, new, named)

    return call


def _without_eps(written_for, old):
    # type: (tuple[int, ...], Callable[..., Any]) -> Callable[..., Any]
    """Only cuDNN added `eps` to a fixed variance, and it came with 1.14."""

    def call(new, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        named = by_name(_VERSION_1["fixed_batch_normalization"], arguments, options)
        on_gpu = isinstance(getattr(named["x"], "array", named["x"]), _chainer.cuda.ndarray)
        if written_for < (1, 14) or not (on_gpu and named.get("use_cudnn", True)):
            named["var"] = named["var"] - named.setdefault("eps", 2e-5)
        return old(new, **named)

    return call


def call_as_told(chainer, function, named):
    # type: (Any, Callable[..., Any], dict[str, Any]) -> Any
    """Calls it with the settings that were arguments. No `train` meant training, everywhere."""
    config = chainer.config
    use_cudnn = config.use_cudnn if named.pop("use_cudnn", True) else "never"
    is_exact = named.pop("deterministic", False) or config.cudnn_deterministic
    with chainer.using_config("train", bool(named.pop("train", True))):  # noqa: SIM117
        with chainer.using_config("use_cudnn", use_cudnn):
            with chainer.using_config("cudnn_deterministic", is_exact):
                return function(**named)


def _node_class(chainer, name, function, order):
    # type: (Any, str, str, str) -> type
    """The class, whose instances can be called as they could before version 3."""
    module = sys.modules[getattr(chainer.functions, function).__module__]
    is_merged = name == "MaxPooling2D"  # into the class for any number of dimensions
    node = getattr(module, "MaxPoolingND" if is_merged else name)

    def initialise(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> None
        named = by_name(order, arguments, options)
        self.use_cudnn = named.pop("use_cudnn", True)  # without it, pooling keeps its `indexes`
        node.__init__(self, *[2] * is_merged, **named)
        if is_merged:
            self.kh, self.kw, self.sy, self.sx, self.ph, self.pw = (
                self.ksize + self.stride + self.pad
            )

    def call(self, *inputs):
        # type: (Any, *Any) -> Any
        outputs = call_as_told(chainer, self.apply, {"inputs": inputs, "use_cudnn": self.use_cudnn})
        return outputs[0] if len(outputs) == 1 else outputs

    return type(name, (node,), {"__init__": initialise, "__call__": call})


def _pyramid(new, x, pyramid_height, pooling_class=None, pooling=None, use_cudnn=True):
    # type: (Any, Any, int, Any, Any, bool) -> Any
    if pooling_class and pooling_class.__name__ != "MaxPooling2D":
        raise NotRestored("Chainer 5 removed pooling_class", "Only max pooling was ever supported.")
    return new(x, pyramid_height, "max" if pooling_class else pooling)
