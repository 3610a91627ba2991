# mypy: allow-untyped-defs, allow-untyped-calls, allow-subclassing-any, no-check-untyped-defs
"""The loops. A batch's logs are its own, and an epoch's are their mean by the batches' sizes."""

import contextlib

from cudakiln.frameworks.keras.layer import batches
from cudakiln.frameworks.keras.layer.arguments import with_old_names
from cudakiln.frameworks.keras.layer.callbacks import CallbackList, History
from cudakiln.frameworks.keras.layer.under import RELEASE, keras, np, one_or_all


class Fitting(object):
    """A part of Model."""

    def _inputs_from(self, x):
        if not self.inputs:
            self.build((None, *batches.arrays(x, ["input"], "inputs")[0].shape[1:]))
        return batches.arrays(x, self._feed_input_names, "inputs")

    def _batch(self, x, y=None, sample_weight=None, class_weight=None):
        inputs = self._inputs_from(x)
        self._require_compiled()
        names = [self.output_names[at] for at in self._fed]
        targets = batches.arrays(y, names, "targets")
        weights = (batches.weights_by_output(each, names) for each in (sample_weight, class_weight))
        ranks = [self.sample_weights[at].shape.rank for at in self._fed]
        return inputs + targets + list(map(batches.sample_weights, targets, *weights, ranks))

    def _train(self, batch):
        self._make_train_function()
        return self.train_function([*batch, True])

    def _test(self, batch):
        self._make_test_function()
        return self.test_function(batch)

    def _predict(self, batch):
        self._make_predict_function()
        return self.predict_function(batch)

    def _once(self, step, batch, reset_metrics):
        values = step(batch)
        if reset_metrics and RELEASE >= (2, 3):
            self.reset_metrics()
        return one_or_all(values)

    def train_on_batch(self, x, y, sample_weight=None, class_weight=None, reset_metrics=True):
        return self._once(
            self._train, self._batch(x, y, sample_weight, class_weight), reset_metrics
        )

    def test_on_batch(self, x, y, sample_weight=None, reset_metrics=True):
        return self._once(self._test, self._batch(x, y, sample_weight), reset_metrics)

    def predict_on_batch(self, x):
        return one_or_all(self._predict(self._inputs_from(x)))

    def _sweep(self, mode, source, steps, callbacks, verbose):
        """One pass over the batches. It returns each one's size and values."""
        stateful = vars(self).get("stateful_metric_names")
        bar, done = keras.utils.Progbar(steps, stateful_metrics=stateful), []
        if mode != "predict":
            self.reset_metrics()
        for number, batch in zip(range(steps), source):
            logs = {"batch": number, "size": batches.size_of(batch)}
            callbacks.tell(mode + "_batch_begin", number, logs)
            values = getattr(self, "_" + mode)(batch)
            done.append((logs["size"], values))
            scores = [] if mode == "predict" else list(zip(self.metrics_names, values))
            logs.update(scores)
            callbacks.tell(mode + "_batch_end", number, logs)
            if verbose == 1:
                bar.update(number + 1, scores)
            if mode == "train" and self.stop_training:
                break
        return done

    def _means(self, done):
        if not done:
            raise ValueError("The data gave no batch.")
        sizes, rows = zip(*done)
        return [
            values[-1] if name in self.stateful_metric_names else np.average(values, 0, sizes)
            for name, values in zip(self.metrics_names, zip(*rows))
        ]

    def _whole(self, mode, source, steps, callbacks, verbose=0):
        if not isinstance(callbacks, CallbackList):
            callbacks = CallbackList(callbacks, self, {"steps": steps, "verbose": verbose})
        callbacks.tell(mode + "_begin", {})
        done = self._sweep(mode, source, steps, callbacks, verbose)
        callbacks.tell(mode + "_end", {})
        if mode == "test":
            return self._means(done)
        return [np.concatenate(each) for each in zip(*(values for _, values in done))]

    def _in_batches(self, data, batch_size, steps, order=None):
        """The batches, and their number. With `steps`, each is the whole of the data."""
        if steps is not None:
            return (data for _ in range(steps)), steps
        size = batch_size or self._usual_batch_size()
        return batches.slices(data, size, order), -(-batches.size_of(data) // size)

    def _usual_batch_size(self):
        return (RELEASE >= (2, 2, 5) and self.inputs[0]._shape_as_list()[0]) or 32

    def _epochs(self, train, test, params, callbacks, initial_epoch, validation_freq):
        """`train` and `test` give an epoch's batches and their number."""
        self._make_train_function()
        names, verbose = self.metrics_names, params["verbose"]
        vars(self).update(history=History(), stop_training=False)
        logged = names + ["val_" + name for name in names if test]
        params.update(metrics=logged, do_validation=bool(test))
        callbacks = CallbackList([*(callbacks or ()), self.history], self, params)
        callbacks.tell("train_begin", {})
        for epoch in range(initial_epoch, params["epochs"]):
            if verbose:
                print("Epoch %d/%d" % (epoch + 1, params["epochs"]))
            callbacks.tell("epoch_begin", epoch, {})
            means = self._means(self._sweep("train", *train(), callbacks, verbose))
            logs = {}
            is_due = isinstance(validation_freq, int) and (epoch + 1) % validation_freq == 0
            if test and (is_due or epoch + 1 in np.ravel(validation_freq)):
                scores = self._whole("test", *test(), callbacks)
                logs.update(("val_" + name, score) for name, score in zip(names, scores))
            logs.update(zip(names, means))
            if verbose:
                print("".join(" - %s: %.4f" % (key, logs[key]) for key in logged if key in logs))
            callbacks.tell("epoch_end", epoch, logs)
            if self.stop_training:
                break
        callbacks.tell("train_end", {})
        return self.history

    @with_old_names
    def fit(
        self,
        x=None,
        y=None,
        batch_size=None,
        epochs=None,
        verbose=1,
        callbacks=None,
        validation_split=0.0,
        validation_data=None,
        shuffle=True,
        class_weight=None,
        sample_weight=None,
        initial_epoch=0,
        steps_per_epoch=None,
        validation_steps=None,
        validation_freq=1,
        **queueing,
    ):
        epochs = self._usual_epochs if epochs is None else epochs
        if batches.is_generator(x):
            checking = validation_data, validation_steps
            options = dict(queueing, validation_freq=validation_freq, initial_epoch=initial_epoch)
            options.update(class_weight=class_weight, shuffle=shuffle)
            return self.fit_generator(
                x, steps_per_epoch, epochs, verbose, callbacks, *checking, **options
            )
        _require_known(queueing)
        data, held = self._batch(x, y, sample_weight, class_weight), None
        if validation_data:
            held = self._batch(*validation_data)
        elif validation_split:
            cut = int(batches.size_of(data) * (1.0 - validation_split))
            data, held = [each[:cut] for each in data], [each[cut:] for each in data]
        order, size = np.arange(batches.size_of(data)), batch_size or self._usual_batch_size()

        def train():
            batches.shuffle(order, not steps_per_epoch and shuffle, size)
            return self._in_batches(data, size, steps_per_epoch, order)

        def test():
            return self._in_batches(held, size, validation_steps)

        params = {"batch_size": size, "epochs": epochs, "steps": steps_per_epoch}
        params.update(samples=len(order), verbose=verbose, validation_data=held)
        return self._epochs(train, held and test, params, callbacks, initial_epoch, validation_freq)

    @with_old_names
    def fit_generator(
        self,
        generator,
        steps_per_epoch=None,
        epochs=1,
        verbose=1,
        callbacks=None,
        validation_data=None,
        validation_steps=None,
        class_weight=None,
        max_queue_size=10,
        workers=1,
        use_multiprocessing=False,
        shuffle=True,
        initial_epoch=0,
        validation_freq=1,
    ):
        steps = batches.count_steps(generator, steps_per_epoch)
        queueing = max_queue_size, workers, use_multiprocessing
        if not self.inputs and batches.is_sequence(generator):
            self._inputs_from(generator[0][0])
        with contextlib.ExitStack() as stack:
            drawn = stack.enter_context(batches.drawing(generator, *queueing, shuffle))
            held, sizes = None, [32]
            if batches.is_generator(validation_data):
                count = batches.count_steps(validation_data, validation_steps)
                checks = stack.enter_context(batches.drawing(validation_data, *queueing))
            elif validation_data:
                held = self._batch(*validation_data)

            def train():
                for each in drawn:
                    batch = self._batch(*each, class_weight=class_weight)
                    sizes[0] = batches.size_of(batch)
                    yield batch

            def test():
                if held:
                    return self._in_batches(held, sizes[0], None)
                return (self._batch(*each) for each in checks), count

            params = {"epochs": epochs, "steps": steps, "verbose": verbose, "validation_data": held}
            if not workers and batches.is_sequence(generator) and RELEASE >= (2, 3):
                ending = keras.callbacks.LambdaCallback(None, lambda *_: generator.on_epoch_end())
                callbacks = [*(callbacks or ()), ending]  # else the queue calls it
            checking = test if held or batches.is_generator(validation_data) else None
            rest = params, callbacks, initial_epoch, validation_freq
            return self._epochs(lambda: (train(), steps), checking, *rest)

    def evaluate(
        self,
        x=None,
        y=None,
        batch_size=None,
        verbose=1,
        sample_weight=None,
        steps=None,
        callbacks=None,
        **queueing,
    ):
        if batches.is_generator(x):
            return self.evaluate_generator(
                x, steps, verbose=verbose, callbacks=callbacks, **queueing
            )
        source = self._in_batches(self._batch(x, y, sample_weight), batch_size, steps)
        return one_or_all(self._whole("test", *source, callbacks, verbose))

    def predict(self, x, batch_size=None, verbose=0, steps=None, callbacks=None, **queueing):
        if batches.is_generator(x):
            return self.predict_generator(
                x, steps, verbose=verbose, callbacks=callbacks, **queueing
            )
        source = self._in_batches(self._inputs_from(x), batch_size, steps)
        return one_or_all(self._whole("predict", *source, callbacks, verbose))

    @with_old_names
    def evaluate_generator(self, generator, steps=None, verbose=0, callbacks=None, **queueing):
        with batches.drawing(generator, **queueing) as drawn:
            source = (self._batch(*each) for each in drawn), batches.count_steps(generator, steps)
            return one_or_all(self._whole("test", *source, callbacks, verbose))

    @with_old_names
    def predict_generator(self, generator, steps=None, verbose=0, callbacks=None, **queueing):
        with batches.drawing(generator, **queueing) as drawn:
            source = (self._inputs_from(e[0] if isinstance(e, tuple) else e) for e in drawn)
            steps = batches.count_steps(generator, steps)
            return one_or_all(self._whole("predict", source, steps, callbacks, verbose))


def _require_known(queueing):
    for name in set(queueing) - {"max_queue_size", "workers", "use_multiprocessing"}:
        raise TypeError("Unrecognized keyword argument: " + name)
