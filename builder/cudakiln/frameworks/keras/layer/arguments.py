"""Keras 1's argument names, which Keras 2.0 to 2.3 took too (its keras/legacy/interfaces.py)."""

import functools

from cudakiln.frameworks.keras.layer.under import RELEASE
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


def _pairs(text):
    # type: (str) -> dict[str, str]
    return dict(each.split("=") for each in text.split())


_OF_LAYERS = _pairs(
    """W_regularizer=kernel_regularizer b_regularizer=bias_regularizer bias=use_bias p=rate
    U_regularizer=recurrent_regularizer W_constraint=kernel_constraint b_constraint=bias_constraint
    init=kernel_initializer inner_init=recurrent_initializer inner_activation=recurrent_activation
    output_dim=units dropout_W=dropout dropout_U=recurrent_dropout consume_less=implementation
    nb_filter=filters filter_length=kernel_size subsample=strides subsample_length=strides
    stride=strides border_mode=padding dim_ordering=data_format pool_length=pool_size length=size
    sigma=stddev beta_init=beta_initializer gamma_init=gamma_initializer input_dtype=dtype
    atrous_rate=dilation_rate"""
)
_OF_ONE_LAYER = {
    "Embedding": _pairs(
        """init=embeddings_initializer W_regularizer=embeddings_regularizer
        W_constraint=embeddings_constraint output_dim=output_dim"""
    ),
    "PReLU": _pairs("init=alpha_initializer"),
    "SeparableConv2D": _pairs("init=depthwise_initializer"),
}
_OF_METHODS = _pairs(
    """nb_epoch=epochs samples_per_epoch=steps_per_epoch val_samples=steps nb_worker=workers
    nb_val_samples=validation_steps pickle_safe=use_multiprocessing max_q_size=max_queue_size
    input=inputs output=outputs"""
)
_VALUES = {
    "dim_ordering": {"tf": "channels_last", "th": "channels_first", "default": None},
    "consume_less": {"cpu": 1, "mem": 1, "gpu": 2},
}  # type: dict[str, dict[str, Any]]
_SIDES = ("nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3")
_SQUARE = ("Conv2D", "Conv3D", "Conv2DTranspose", "SeparableConv2D", "ConvLSTM2D")
_SEQUENTIAL = ("SimpleRNN", "GRU", "LSTM", "Conv1D")


def _renamed(options, names):
    # type: (dict[str, Any], dict[str, str]) -> dict[str, Any]
    renamed = {}
    for name, value in options.items():
        new = names.get(name, name)
        if new in renamed:
            raise TypeError("`%s` is given twice, once by its name in Keras 1." % new)
        renamed[new] = _VALUES[name].get(value, value) if name in _VALUES else value
    return renamed


def for_layer(kind, arguments, options):
    # type: (str, tuple[Any, ...], dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]
    """The arguments and options in Keras 2's terms."""
    if kind in _SQUARE:
        arguments = _with_kernel_size(kind, arguments, options)
    if kind in _SEQUENTIAL and "input_dim" in options:
        options["input_shape"] = options.pop("input_length", None), options.pop("input_dim")
    if kind == "SeparableConv2D" and "init" in options:
        options["pointwise_initializer"] = options["init"]
    if kind == "Embedding":
        options.pop("dropout", None)  # Keras 2 ignored these three
    options.pop("forget_bias_init", None)
    if kind == "Conv2DTranspose":
        options.pop("output_shape", None)
    if kind == "BatchNormalization" and options.pop("mode", 0):
        raise TypeError("Keras 2 has no `mode` of BatchNormalization but 0.")
    return arguments, _renamed(options, dict(_OF_LAYERS, **_OF_ONE_LAYER.get(kind, {})))


def _with_kernel_size(kind, arguments, options):
    # type: (str, tuple[Any, ...], dict[str, Any]) -> tuple[Any, ...]
    """In Conv2D(32, 3, 3), tf.keras would take the last for the stride."""
    rank = 3 if kind == "Conv3D" else 2
    sides = [*arguments[1 : 1 + rank], *(options.pop(key) for key in _SIDES if key in options)]
    if len(sides) == rank and all(isinstance(side, int) for side in sides):
        if arguments[1 + rank :]:
            raise TypeError("After the kernel's sides, %s takes arguments only by name." % kind)
        options["kernel_size"] = tuple(sides)
        return arguments[:1]
    return arguments


def with_old_names(method):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    def either(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        generator = arguments[0] if arguments else options.get("generator")  # type: Any
        if "samples_per_epoch" in options and hasattr(generator, "batch_size"):
            options["samples_per_epoch"] //= generator.batch_size
        return method(self, *arguments, **_renamed(options, _OF_METHODS))

    either.__wrapped__, either.__name__ = method, method.__name__  # type: ignore[attr-defined]
    return either


def with_old_order(method):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    """For evaluate_generator and predict_generator, whose third argument changed in 2.2.5."""
    order = ["callbacks"] if RELEASE >= (2, 2, 5) else []
    order += ["max_queue_size", "workers", "use_multiprocessing", "verbose"]

    @functools.wraps(method)
    def by_name(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        return method(self, *arguments[:2], **dict(zip(order, arguments[2:])), **options)

    return by_name
