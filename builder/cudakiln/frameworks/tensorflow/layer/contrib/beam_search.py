"""seq2seq's beam search, with the penalties of arXiv:1609.08144."""

import collections

from cudakiln.frameworks.tensorflow.layer.contrib.attention_wrapper import AttentionWrapperState
from cudakiln.frameworks.tensorflow.layer.contrib.common import (
    nest,
    reordered,
    size_of,
    sizes_of,
    tf,
    written_before,
)
from cudakiln.frameworks.tensorflow.layer.contrib.decoding import Decoder
from cudakiln.frameworks.tensorflow.layer.contrib.helpers import embedder, start_and_end
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

BeamSearchDecoderState = collections.namedtuple(
    "BeamSearchDecoderState", "cell_state log_probs finished lengths accumulated_attention_probs"
)
BeamSearchDecoderOutput = collections.namedtuple(
    "BeamSearchDecoderOutput", "scores predicted_ids parent_ids"
)
FinalBeamSearchDecoderOutput = collections.namedtuple(
    "FinalBeamSearchDecoderOutput", "predicted_ids beam_search_decoder_output"
)


def tile_batch(t, multiplier, name=None):
    # type: (Any, int, str | None) -> Any
    """Repeats each row, so that its copies lie together."""

    def tile(rows):
        # type: (Any) -> Any
        rows = tf.convert_to_tensor(rows)
        if not rows.shape.ndims:
            raise ValueError("t must have statically known rank, of at least 1")
        sizes = sizes_of(rows)
        copies = tf.tile(rows[:, None], [1, multiplier] + [1] * len(sizes[1:]))
        return tf.reshape(copies, [sizes[0] * multiplier] + sizes[1:])  # noqa: RUF005

    return nest.map_structure(tile, t)


def _pick(values, beams):
    # type: (Any, Any) -> Any
    return tf.gather(values, beams, batch_dims=1)


def _own_beams(ids):
    # type: (Any) -> Any
    return tf.zeros_like(ids) + tf.range(size_of(ids, -1))


def gather_tree(step_ids, parent_ids, max_sequence_lengths, end_token, name=None):
    # type: (Any, Any, Any, Any, str | None) -> Any
    """Follows each beam back through its parents. All are [time, batch, beam]."""
    step_ids, parent_ids = tf.convert_to_tensor(step_ids), tf.convert_to_tensor(parent_ids)
    within = tf.transpose(tf.sequence_mask(max_sequence_lengths, size_of(step_ids, 0)))[:, :, None]

    def back(later, step):
        # type: (Any, Any) -> tuple[Any, Any]
        (beams, _), (ids, parents, is_within) = later, step
        return (
            tf.where_v2(is_within, _pick(parents, beams), beams),
            tf.where_v2(is_within, _pick(ids, beams), end_token),
        )

    last = _own_beams(tf.reduce_sum(parent_ids, 0))
    _, ids = tf.scan(back, (step_ids, parent_ids, within), (last, last), reverse=True)
    has_ended = tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32)) > 0
    return tf.ensure_shape(tf.where_v2(has_ended, end_token, ids), step_ids.shape, name)


def _has_rows(part):
    # type: (Any) -> bool
    return not isinstance(part, tf.TensorArray) and part.shape.ndims != 0


def _alignments_in(state):
    # type: (Any) -> Any
    """The mean over the mechanisms of the first attending cell, or None."""
    for each in [state] + list(state if isinstance(state, tuple) else ()):  # noqa: RUF005
        if isinstance(each, AttentionWrapperState):
            return tf.reduce_mean(tf.stack(nest.flatten(each.alignments)), 0)  # type: ignore[attr-defined]
    return None


class BeamSearchDecoder(Decoder):
    @reordered((1, 12), 9)
    def __init__(
        self,
        cell,  # type: Any
        embedding,  # type: Any
        start_tokens,  # type: Any
        end_token,  # type: Any
        initial_state,  # type: Any
        beam_width,  # type: int
        output_layer=None,  # type: Any
        length_penalty_weight=0.0,  # type: Any
        coverage_penalty_weight=0.0,  # type: Any
        reorder_tensor_arrays=True,  # type: bool
    ):
        # type: (...) -> None
        if written_before(1, 5):
            change = "TensorFlow 1.5 changed how beam search counts, ends and pads its beams"
            raise NotRestored(change, "Set written_for to 1.5, to get the later search.")
        self._cell, self._output_layer = cell, output_layer
        self._embedding_fn, self._beam_width = embedder(embedding), beam_width
        self._length_penalty_weight = length_penalty_weight
        self._coverage_penalty_weight = coverage_penalty_weight
        self._reorder_tensor_arrays = reorder_tensor_arrays and not written_before(1, 8)
        start, self._end_token = start_and_end(start_tokens, end_token)
        self._batch_size = size_of(start, 0)
        self._initial_cell_state = nest.map_structure(self._split, initial_state)
        self._start_tokens = tf.tile(start[:, None], [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)

    @property
    def batch_size(self):
        # type: () -> Any
        return tf.convert_to_tensor(self._batch_size)

    @property
    def tracks_own_finished(self):
        # type: () -> bool
        return True  # as the beams change places

    @property
    def output_size(self):
        # type: () -> BeamSearchDecoderOutput
        return BeamSearchDecoderOutput(*[tf.TensorShape([self._beam_width])] * 3)

    @property
    def output_dtype(self):
        # type: () -> BeamSearchDecoderOutput
        dtype = nest.flatten(self._initial_cell_state)[0].dtype
        return BeamSearchDecoderOutput(dtype, tf.int32, tf.int32)

    def _split(self, part):
        # type: (Any) -> Any
        if not _has_rows(part):
            return part
        return tf.reshape(part, [self._batch_size, self._beam_width] + sizes_of(part)[1:])  # noqa: RUF005

    def _merge(self, part):
        # type: (Any) -> Any
        if not _has_rows(part):
            return part
        return tf.reshape(part, [self._batch_size * self._beam_width] + sizes_of(part)[2:])  # noqa: RUF005

    def initialize(self, name=None):
        # type: (str | None) -> tuple[Any, Any, Any]
        """Only the first beam is alive, or all would find the same tokens."""
        is_spare = _own_beams(self._start_tokens) > 0
        zero = tf.zeros_like(is_spare, self.output_dtype.scores)
        coverage = ()
        if tf.get_static_value(tf.convert_to_tensor(self._coverage_penalty_weight)) != 0:
            alignments = _alignments_in(self._initial_cell_state)
            if alignments is None:
                raise ValueError("coverage_penalty_weight must be 0.0 if the cell does not attend.")
            coverage = tf.zeros_like(alignments)
        log_probs = tf.where(is_spare, zero - float("inf"), zero)
        lengths = tf.zeros_like(is_spare, tf.int64)
        state = BeamSearchDecoderState(
            self._initial_cell_state, log_probs, is_spare, lengths, coverage
        )
        return is_spare, self._start_inputs, state

    def _scores(self, log_probs, state, is_end, coverage):
        # type: (Any, Any, Any, Any) -> Any
        """For each beam and next token."""
        grows = tf.logical_not(tf.logical_or(state.finished[:, :, None], is_end))
        lengths = tf.cast(state.lengths[:, :, None] + tf.cast(grows, tf.int64), log_probs.dtype)
        scores = log_probs / ((5.0 + lengths) / 6.0) ** self._length_penalty_weight
        if isinstance(coverage, tuple):
            return scores
        covered = tf.where(coverage > 0, tf.minimum(coverage, 1.0), tf.ones_like(coverage))
        penalty = tf.reduce_sum(tf.log(covered), 2) * tf.cast(state.finished, scores.dtype)
        return scores + self._coverage_penalty_weight * penalty[:, :, None]

    def step(self, time, inputs, state, name=None):
        # type: (Any, Any, Any, str | None) -> tuple[Any, Any, Any, Any]
        logits, cell_state = self._cell(
            *nest.map_structure(self._merge, (inputs, state.cell_state))
        )
        logits, cell_state = nest.map_structure(self._split, (logits, cell_state))
        if self._output_layer is not None:
            logits = self._output_layer(logits)
        words = size_of(logits, -1)
        is_end = tf.equal(tf.range(words), self._end_token)
        only_end = tf.cast(~is_end, logits.dtype) * logits.dtype.min
        is_finished = state.finished[:, :, None]
        log_probs = state.log_probs[:, :, None] + tf.where_v2(
            is_finished, only_end, tf.nn.log_softmax(logits)
        )
        coverage = state.accumulated_attention_probs
        if not isinstance(coverage, tuple):
            coverage += _alignments_in(cell_state) * tf.cast(~is_finished, logits.dtype)

        choices = [self._batch_size, self._beam_width * words]
        scores = tf.reshape(self._scores(log_probs, state, is_end, coverage), choices)
        scores, best = tf.nn.top_k(scores, self._beam_width)
        ids, parents = best % words, best // words
        cell_state, was_finished, lengths, coverage = nest.map_structure(
            lambda part: _pick(part, parents) if _has_rows(part) else part,
            (cell_state, state.finished, state.lengths, coverage),
        )
        finished = tf.logical_or(was_finished, tf.equal(ids, self._end_token))
        lengths += tf.cast(~was_finished, tf.int64)
        log_probs = _pick(tf.reshape(log_probs, choices), best)
        after = BeamSearchDecoderState(cell_state, log_probs, finished, lengths, coverage)
        for old, new in zip(nest.flatten(state), nest.flatten(after)):
            if _has_rows(old):
                new.set_shape(old.shape)
        inputs = self._embedding_fn(ids)
        return BeamSearchDecoderOutput(scores, ids, parents), after, inputs, finished

    def _in_final_order(self, part, parents, lengths):
        # type: (Any, Any, Any) -> Any
        """A history, such as that of the alignments, as a tensor sorted like the final beams."""
        if not isinstance(part, tf.TensorArray):
            return part
        steps, own = part.stack(), _own_beams(parents)
        longest = tf.reduce_max(lengths, 1)
        within = tf.transpose(tf.sequence_mask(lengths, size_of(parents, 0)), [2, 0, 1])
        beams = tf.where(within, gather_tree(own, parents, longest, -1), own)
        by_beam = tf.reshape(steps, sizes_of(parents) + [-1])  # noqa: RUF005
        return tf.reshape(tf.gather(by_beam, beams, batch_dims=2), tf.shape(steps))

    def finalize(self, outputs, final_state, sequence_lengths):
        # type: (Any, Any, Any) -> tuple[Any, Any]
        lengths, parents = tf.cast(final_state.lengths, tf.int32), outputs.parent_ids
        ids = gather_tree(
            outputs.predicted_ids, parents, tf.reduce_max(lengths, 1), self._end_token
        )
        if self._reorder_tensor_arrays:
            cell_state = nest.map_structure(
                lambda part: self._in_final_order(part, parents, lengths), final_state.cell_state
            )
            final_state = final_state._replace(cell_state=cell_state)
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state
