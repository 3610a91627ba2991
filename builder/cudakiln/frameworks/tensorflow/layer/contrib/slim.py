"""Fits tf-slim, which is 1.15's code, to the installed release and to older ones, on import."""

import functools
import importlib
import inspect
import sys

from cudakiln.frameworks.tensorflow.layer.contrib.common import reordered, tf, written_before
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import View

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

slim = importlib.import_module("tf_slim")
nets = importlib.import_module("tf_slim.nets")
_RESNETS = [
    getattr(getattr(nets, family), family + depth)
    for family in ("resnet_v1", "resnet_v2")
    for depth in ("", "_50", "_101", "_152", "_200")
]


# What tf-slim takes from TensorFlow's inner modules, and later releases moved out of them.
_MOVED = {
    "framework.ops": {"Tensor": tf.Tensor, "IndexedSlices": tf.IndexedSlices},
    "ops.array_ops": {"stack": tf.stack, "unstack": tf.unstack},
    "ops.control_flow_ops": {
        "Assert": tf.Assert,
        "case": tf.case,
        "cond": tf.cond,
        "while_loop": tf.while_loop,
    },
    "ops.variable_scope": {"variable": tf.Variable},
}


def _with_moved_names(module, names):
    # type: (Any, dict[str, Any]) -> Any
    lost = {name: value for name, value in names.items() if not hasattr(module, name)}
    return View(module.__name__, module, **lost) if lost else module


def _replace(original, wrap):
    # type: (Any, Callable[..., Any]) -> None
    """In every module of tf-slim that holds it. arg_scope knows a wrapper by a copied attribute."""
    wrapped = wrap(original)
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "tf_slim":
            for key in [key for key, value in vars(module).items() if value is original]:
                setattr(module, key, wrapped)


def _unfuse_batch_norm():
    # type: () -> None
    """The fused kernel, the default from 1.4, keeps another moving variance."""
    plain = slim.batch_norm.__wrapped__
    defaults = {key: each.default for key, each in inspect.signature(plain).parameters.items()}
    defaults["fused"] = False
    plain.__defaults__ = tuple(defaults.values())[1:]


def _lists_beta_first(batch_norm):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    """Code that loads a list of arrays relies on the variables' order."""

    @functools.wraps(batch_norm)
    def normalize(*arguments, **options):
        # type: (*Any, **Any) -> Any
        keys = ("variables", "trainable_variables", "model_variables")
        lists = [(each, len(each)) for each in map(tf.get_collection_ref, keys)]
        outputs = batch_norm(*arguments, **options)
        for variables, old in lists:
            variables[old:] = sorted(
                variables[old:], key=lambda each: not each.name.endswith("/beta:0")
            )
        return outputs

    return normalize


def _trains_as_its_scope_says(resnet):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    @functools.wraps(resnet)
    def build(*arguments, **options):
        # type: (*Any, **Any) -> Any
        call = inspect.signature(resnet).bind(*arguments, **options)
        if call.arguments.get("is_training") is None:
            in_scope = slim.current_arg_scope().get(slim.arg_scope_func_key(slim.batch_norm), {})
            call.arguments["is_training"] = in_scope.get("is_training", True)
        return resnet(*call.args, **call.kwargs)

    return build


def _takes_is_training(arg_scope):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    def resnet_arg_scope(is_training=True, *arguments, **options):
        # type: (bool, *Any, **Any) -> Any
        scope = arg_scope(*arguments, **options)
        scope[slim.arg_scope_func_key(slim.batch_norm)]["is_training"] = is_training
        return scope

    return resnet_arg_scope


def _takes_stddev(arg_scope):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    def inception_v3_arg_scope(
        weight_decay=0.00004,  # type: float
        stddev=0.1,  # type: float
        batch_norm_var_collection="moving_vars",  # type: str
        use_fused_batchnorm=True,  # type: bool
    ):
        # type: (...) -> Any
        fused = use_fused_batchnorm and not written_before(1, 4)
        scope = arg_scope(weight_decay, batch_norm_var_collection, use_fused_batchnorm=fused)
        initializer = tf.truncated_normal_initializer(stddev=stddev)
        scope[slim.arg_scope_func_key(slim.conv2d)]["weights_initializer"] = initializer
        return scope

    return inception_v3_arg_scope


def _fit():
    # type: () -> None
    # From 2.13, the module that tf-slim takes batch normalisation from looks for Keras in vain.
    importlib.import_module("tf_slim.layers.layers").normalization_layers = tf.layers  # type: ignore[attr-defined]
    for path, names in _MOVED.items():
        inner = importlib.import_module("tensorflow.python." + path)
        _replace(inner, functools.partial(_with_moved_names, names=names))
    if written_before(1, 4):
        _unfuse_batch_norm()
        _replace(slim.batch_norm, _lists_beta_first)
        _replace(nets.resnet_utils.resnet_arg_scope, _takes_is_training)
        for resnet in _RESNETS:
            same = 2 if resnet.__name__[-2] != "v" else 3
            release = (1, 4) if resnet.__name__ == "resnet_v2_101" else (1, 2)
            _replace(
                resnet, lambda f, how=(release, same): reordered(*how)(_trains_as_its_scope_says(f))
            )
    if written_before(1, 6):
        _replace(nets.inception.inception_v3_arg_scope, _takes_stddev)
    _replace(slim.batch_norm, reordered((1, 1), 7))
    _replace(slim.layer_norm, reordered((1, 3), 8))
    _replace(slim.separable_conv2d, reordered((1, 10), 6 if written_before(1, 4) else 12))
    _replace(slim.evaluation.evaluation_loop, reordered((1, 2), 6))
    _replace(nets.inception.inception_v3, reordered((2,), 9))


_fit()
