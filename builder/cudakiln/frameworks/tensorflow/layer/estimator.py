"""tf.estimator, which left TensorFlow in 2.16.

Its last release, tensorflow-estimator 2.15, still works. It imports four inner modules that went
with it, all for training on several machines or on TPUs, and gets stand-ins for them.
"""

import importlib
from types import ModuleType

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import add_module
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any, NoReturn  # noqa: F401


def _coordinator():
    # type: () -> ModuleType
    def init_run_config(config, tf_config):
        # type: (Any, dict[str, Any]) -> None
        jobs = tf_config.get("cluster", {})
        if config._experimental_distribute or (
            config._train_distribute and jobs and "master" not in jobs
        ):
            change = "TensorFlow 2.16 removed Estimator's strategies for several machines"
            raise NotRestored(change, "Train on one machine, or install TensorFlow 2.15.")
        config._distribute_coordinator_mode = None
        config._init_distributed_setting_from_environment_var(tf_config)
        config._maybe_overwrite_session_config_for_distributed_training()

    module = ModuleType("estimator_training")
    vars(module).update(
        init_run_config=init_run_config, should_run_distribute_coordinator=lambda config: False
    )
    return module


class _ForTpus(ModuleType):
    """Each name is a class that can be imported and exported, and that has no instances."""

    def __getattr__(self, name):
        # type: (str) -> Any
        def refuse(*arguments, **options):
            # type: (*Any, **Any) -> NoReturn
            change = "TensorFlow 2.16 removed Estimator's use of TPUs"
            raise NotRestored(change, "Pass use_tpu=False, or install TensorFlow 2.15.")

        if name.startswith("__"):
            raise AttributeError(name)
        setattr(self, name, type(name, (object,), {"__init__": refuse}))
        return vars(self)[name]


def _allow_exports():
    # type: () -> None
    exports = importlib.import_module("tensorflow.python.util.tf_export")
    vars(exports)["ESTIMATOR_API_NAME"] = "estimator"
    for table, end in ((exports.API_ATTRS, ""), (exports.API_ATTRS_V1, "_v1")):
        names = "_estimator_api_names" + end, "_estimator_api_constants" + end
        table["estimator"] = exports._Attributes(*names)


if not hasattr(tf, "estimator"):
    _allow_exports()
    add_module("tensorflow.python.distribute.estimator_training", _coordinator)
    for _name in ("session_support", "tpu_embedding", "tpu_embedding_gradient"):
        add_module("tensorflow.python.tpu." + _name, lambda: _ForTpus("tpu"))

inside = importlib.import_module("tensorflow_estimator.python.estimator")
public = importlib.import_module(inside.__name__ + ".api._v1.estimator")
