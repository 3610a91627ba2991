"""Model and Sequential."""

import copy
import importlib
import json
from typing import Any

from cudakiln.frameworks.keras.layer import backend, layers, saving
from cudakiln.frameworks.keras.layer.arguments import with_old_names
from cudakiln.frameworks.keras.layer.base_layer import OldWays
from cudakiln.frameworks.keras.layer.compiling import Compiling
from cudakiln.frameworks.keras.layer.fitting import Fitting
from cudakiln.frameworks.keras.layer.under import RELEASE, internal, keras, use_graphs
from cudakiln.guest.layer.patching import NotRestored

_Functional: Any = internal("engine.functional").Functional


class Model(Fitting, Compiling, OldWays, _Functional):
    __module__ = "keras.engine.training"
    _usual_epochs = 1
    input_spec = None  # tf.keras would hold a nested model to the sizes of its own inputs
    save, to_json = saving.save_model, saving.to_json
    save_weights, load_weights = saving.save_weights, saving.load_weights

    @with_old_names
    def __init__(self, inputs=None, outputs=None, name=None, **options):
        # type: (Any, Any, str | None, **Any) -> None
        if inputs is None or outputs is None:
            change = "A stand-alone Keras Model with a `call` of its own has no graph"
            raise NotRestored(change, "Give it `inputs` and `outputs`, or use tf.keras.Model.")
        OldWays.__init__(
            self, inputs=inputs, outputs=outputs, name=self._name_or_next(name), **options
        )

    def _name_or_next(self, name):
        # type: (str | None) -> str
        prefix = type(self).__name__.lower()
        return name or "%s_%d" % (prefix, backend.get_uid(prefix))

    @property
    def trainable(self):
        # type: () -> Any
        return self._trainable

    @trainable.setter
    def trainable(self, value):
        # type: (bool) -> None
        self._trainable = value  # tf.keras sets it in each layer too, which freezes them for all

    @property
    def uses_learning_phase(self):
        # type: () -> bool
        return False  # that placeholder has a default, so it need not be fed

    @property
    def weights(self):
        # type: () -> Any
        return self.trainable_weights + self.non_trainable_weights

    def _weights_by_layer(self):
        # type: () -> list[Any]
        return [weight for layer in self.layers for weight in layer.weights]

    def get_weights(self):
        # type: () -> Any
        return backend.new.batch_get_value(self._weights_by_layer())

    def set_weights(self, weights):
        # type: (list[Any]) -> None
        own = self._weights_by_layer()
        if len(weights) < len(own):
            raise ValueError("The model has %d weights, and got %d." % (len(own), len(weights)))
        backend.new.batch_set_value(list(zip(own, weights)))

    def to_yaml(self, **options):
        # type: (**Any) -> Any
        return importlib.import_module("yaml").safe_dump(json.loads(self.to_json()), **options)

    def get_config(self):
        # type: () -> Any
        return copy.deepcopy(internal("engine.functional").get_network_config(self))

    @classmethod
    def from_config(cls, config, custom_objects=None):
        # type: (Any, dict[str, Any] | None) -> Any
        use_graphs()
        with saving.known_classes(custom_objects):
            return cls._from_config(config, custom_objects)

    @classmethod
    def _from_config(cls, config, custom_objects):
        # type: (Any, dict[str, Any] | None) -> Any
        rebuild = internal("engine.functional").reconstruct_from_config
        inputs, outputs, _ = rebuild(config, custom_objects)
        return cls(inputs=inputs, outputs=outputs, name=config.get("name"))


class Sequential(Model, keras.Sequential):
    __module__ = "keras.engine.sequential"
    _usual_epochs = 10 if RELEASE < (2, 1) else 1

    def __init__(self, layers=None, name=None):
        # type: (list[Any] | None, str | None) -> None
        keras.Sequential.__init__(self, layers, self._name_or_next(name))

    @property
    def model(self):
        # type: () -> Sequential
        return self

    def build(self, input_shape=None):
        # type: (Any) -> None
        if not self.inputs:
            if input_shape is None:
                raise ValueError(
                    "The first layer has no `input_shape`, and `build` was given none."
                )
            outputs = inputs = layers.Input(batch_shape=input_shape, name=self.name + "_input")
            for layer in self.layers:
                outputs = layer(outputs)
            self._init_graph_network(inputs, outputs)
            self._graph_initialized = self._has_explicit_input_shape = True
        self.built = True
        if self._deferred:
            self._deferred()

    def predict_proba(self, x, batch_size=None, verbose=0):
        # type: (Any, int | None, int) -> Any
        return self.predict(x, batch_size, verbose)

    def predict_classes(self, x, batch_size=None, verbose=0):
        # type: (Any, int | None, int) -> Any
        scores = self.predict(x, batch_size, verbose)
        return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")

    def get_config(self):
        # type: () -> dict[str, Any]
        config = keras.Sequential.get_config(self)
        return {"name": self.name, "layers": config["layers"]}

    @classmethod
    def _from_config(cls, config, custom_objects):
        # type: (Any, dict[str, Any] | None) -> Any
        listed = config if isinstance(config, list) else config["layers"]
        is_named = listed is not config and RELEASE >= (2, 2, 3)  # before, it was a mere list
        model = cls(name=config.get("name") if is_named else None)
        for each in listed:
            is_input = each["class_name"] == "InputLayer"
            build = keras.layers.InputLayer.from_config if is_input else None
            model.add(
                build(each["config"]) if build else saving.model_from_config(each, custom_objects)
            )
        if not model.inputs and listed is not config and config.get("build_input_shape"):
            model.build(config["build_input_shape"])
        return model


saving.MODELS.update(Model=Model, Functional=Model, Sequential=Sequential)
