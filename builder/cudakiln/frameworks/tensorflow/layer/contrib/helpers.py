"""seq2seq's helpers, which choose a decoder's next input."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import (
    nest,
    reordered,
    tf,
    transpose_batch_time,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


def embedder(embedding):
    # type: (Any) -> Any
    return embedding if callable(embedding) else lambda ids: tf.nn.embedding_lookup(embedding, ids)


def start_and_end(start_tokens, end_token):
    # type: (Any, Any) -> tuple[Any, Any]
    start = tf.convert_to_tensor(start_tokens, tf.int32, name="start_tokens")
    end = tf.convert_to_tensor(end_token, tf.int32, name="end_token")
    if start.shape.ndims != 1:
        raise ValueError("start_tokens must be a vector")
    if end.shape.ndims != 0:
        raise ValueError("end_token must be a scalar")
    return start, end


def _unstack_ta(steps):
    # type: (Any) -> Any
    array = tf.TensorArray(steps.dtype, tf.shape(steps)[0], element_shape=steps.shape[1:])
    return array.unstack(steps)


def _draw(logits, seed):
    # type: (Any, int | None) -> Any
    return tf.random.categorical(logits, 1, tf.int32, seed)[:, 0]


def _coins(probability, count, seed):
    # type: (Any, Any, int | None) -> Any
    return tf.random_uniform([count], seed=seed) < probability


class Helper(object):
    """A subclass has `initialize`, `sample` and `next_inputs`. Its ids may be of any type."""

    @property
    def batch_size(self):
        # type: (Any) -> Any
        return self._batch_size

    @property
    def sample_ids_shape(self):
        # type: (Any) -> Any
        return tf.TensorShape([])

    @property
    def sample_ids_dtype(self):
        # type: (Any) -> Any
        return tf.int32


class CustomHelper(Helper):
    def __init__(
        self, initialize_fn, sample_fn, next_inputs_fn, sample_ids_shape=None, sample_ids_dtype=None
    ):
        # type: (Callable[..., Any], Callable[..., Any], Callable[..., Any], Any, Any) -> None
        self._initialize_fn, self._sample_fn = initialize_fn, sample_fn
        self._next_inputs_fn = next_inputs_fn
        self._sample_ids_shape = tf.TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or tf.int32

    @property
    def sample_ids_shape(self):
        # type: () -> Any
        return self._sample_ids_shape

    @property
    def sample_ids_dtype(self):
        # type: () -> Any
        return self._sample_ids_dtype

    def initialize(self, name=None):
        # type: (str | None) -> tuple[Any, Any]
        finished, inputs = self._initialize_fn()
        self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time, outputs, state, name=None):
        # type: (Any, Any, Any, str | None) -> Any
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        # type: (Any, Any, Any, Any, str | None) -> Any
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class InferenceHelper(CustomHelper):
    def __init__(
        self,
        sample_fn,  # type: Callable[..., Any]
        sample_shape,  # type: Any
        sample_dtype,  # type: Any
        start_inputs,  # type: Any
        end_fn,  # type: Callable[..., Any]
        next_inputs_fn=None,  # type: Callable[..., Any] | None
    ):
        # type: (...) -> None
        self._batch_size = tf.shape(start_inputs)[0]

        def advance(time, outputs, state, sample_ids):
            # type: (Any, Any, Any, Any) -> tuple[Any, Any, Any]
            inputs = next_inputs_fn(sample_ids) if next_inputs_fn else sample_ids
            return end_fn(sample_ids), inputs, state

        CustomHelper.__init__(
            self,
            lambda: (tf.fill([self._batch_size], False), start_inputs),
            lambda time, outputs, state: sample_fn(outputs),
            advance,
            sample_shape,
            sample_dtype,
        )


class TrainingHelper(Helper):
    """Feeds the true sequence."""

    def __init__(self, inputs, sequence_length, time_major=False, name=None):
        # type: (Any, Any, bool, str | None) -> None
        self._inputs = steps = nest.map_structure(tf.convert_to_tensor, inputs)
        if not time_major:
            steps = nest.map_structure(transpose_batch_time, steps)
        self._input_tas = nest.map_structure(_unstack_ta, steps)
        self._zero_inputs = nest.map_structure(lambda each: tf.zeros_like(each[0]), steps)
        self._sequence_length = tf.convert_to_tensor(sequence_length, name="sequence_length")
        if self._sequence_length.shape.ndims != 1:
            raise ValueError(
                "Expected sequence_length to be a vector, but received shape: %s"
                % self._sequence_length.shape
            )
        self._batch_size = tf.size(sequence_length)

    @property
    def inputs(self):
        # type: () -> Any
        return self._inputs

    @property
    def sequence_length(self):
        # type: () -> Any
        return self._sequence_length

    def _at(self, time):
        # type: (Any) -> tuple[Any, Any]
        finished = time >= self._sequence_length
        return finished, tf.cond(
            tf.reduce_all(finished),
            lambda: self._zero_inputs,
            lambda: nest.map_structure(lambda steps: steps.read(time), self._input_tas),
        )

    def initialize(self, name=None):
        # type: (str | None) -> Any
        return self._at(0)

    def sample(self, time, outputs, name=None, **unused):
        # type: (Any, Any, str | None, **Any) -> Any
        return tf.argmax(outputs, -1, output_type=tf.int32)

    def next_inputs(self, time, outputs, state, name=None, **unused):
        # type: (Any, Any, Any, str | None, **Any) -> tuple[Any, Any, Any]
        finished, inputs = self._at(time + 1)
        return finished, inputs, state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """Feeds a drawn token with some probability. The id is -1 where it feeds the true one."""

    def __init__(
        self,
        inputs,  # type: Any
        sequence_length,  # type: Any
        embedding,  # type: Any
        sampling_probability,  # type: Any
        time_major=False,  # type: bool
        seed=None,  # type: int | None
        scheduling_seed=None,  # type: int | None
        name=None,  # type: str | None
    ):
        # type: (...) -> None
        TrainingHelper.__init__(self, inputs, sequence_length, time_major)
        self._embedding_fn = embedder(embedding)
        self._sampling_probability = tf.cast(sampling_probability, tf.float32)
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time, outputs, state=None, name=None):  # type: ignore[override]
        # type: (Any, Any, Any, str | None) -> Any
        chosen = _coins(self._sampling_probability, self.batch_size, self._scheduling_seed)
        return tf.where_v2(chosen, _draw(outputs, self._seed), -1)

    def next_inputs(self, time, outputs, state, sample_ids=None, name=None):  # type: ignore[override]
        # type: (Any, Any, Any, Any, str | None) -> tuple[Any, Any, Any]
        finished, true = self._at(time + 1)
        drawn = self._embedding_fn(tf.maximum(sample_ids, 0))
        return finished, tf.where(sample_ids >= 0, drawn, true), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """Feeds the last output with some probability. The id is 1 where it does."""

    def __init__(
        self,
        inputs,  # type: Any
        sequence_length,  # type: Any
        sampling_probability,  # type: Any
        time_major=False,  # type: bool
        seed=None,  # type: int | None
        next_inputs_fn=None,  # type: Callable[..., Any] | None
        auxiliary_inputs=None,  # type: Any
        name=None,  # type: str | None
    ):
        # type: (...) -> None
        self._own_width = None
        if auxiliary_inputs is not None:
            self._own_width = tf.shape(inputs)[-1]
            inputs = tf.concat([inputs, auxiliary_inputs], -1)
        TrainingHelper.__init__(self, inputs, sequence_length, time_major)
        self._sampling_probability = tf.cast(sampling_probability, tf.float32)
        self._seed, self._next_inputs_fn = seed, next_inputs_fn or tf.identity

    def sample(self, time, outputs, state=None, name=None):  # type: ignore[override]
        # type: (Any, Any, Any, str | None) -> Any
        return tf.cast(_coins(self._sampling_probability, self.batch_size, self._seed), tf.int32)

    def next_inputs(self, time, outputs, state, sample_ids=None, name=None):  # type: ignore[override]
        # type: (Any, Any, Any, Any, str | None) -> tuple[Any, Any, Any]
        finished, true = self._at(time + 1)
        own = self._next_inputs_fn(outputs)
        if self._own_width is not None:
            own = tf.concat([own, true[..., self._own_width :]], -1)
        inputs = tf.where(sample_ids > 0, own, true)
        inputs.set_shape(true.shape)
        return finished, inputs, state


class GreedyEmbeddingHelper(Helper):
    """Feeds the likeliest token."""

    def __init__(self, embedding, start_tokens, end_token):
        # type: (Any, Any, Any) -> None
        self._embedding_fn = embedder(embedding)
        self._start_tokens, self._end_token = start_and_end(start_tokens, end_token)
        self._batch_size = tf.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name=None):
        # type: (str | None) -> tuple[Any, Any]
        return tf.tile([False], [self._batch_size]), self._start_inputs

    def sample(self, time, outputs, state, name=None):
        # type: (Any, Any, Any, str | None) -> Any
        return tf.argmax(outputs, -1, output_type=tf.int32)

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        # type: (Any, Any, Any, Any, str | None) -> tuple[Any, Any, Any]
        finished = tf.equal(sample_ids, self._end_token)
        inputs = tf.cond(
            tf.reduce_all(finished),
            lambda: self._start_inputs,
            lambda: self._embedding_fn(sample_ids),
        )
        return finished, inputs, state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Feeds a drawn token."""

    @reordered((1, 4), 4)
    def __init__(self, embedding, start_tokens, end_token, softmax_temperature=None, seed=None):
        # type: (Any, Any, Any, Any, int | None) -> None
        GreedyEmbeddingHelper.__init__(self, embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, seed

    def sample(self, time, outputs, state, name=None):
        # type: (Any, Any, Any, str | None) -> Any
        temperature = self._softmax_temperature
        return _draw(outputs if temperature is None else outputs / temperature, self._seed)
