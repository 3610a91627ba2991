"""What tf.contrib does without TensorFlow. programs/tensorflow/contrib_*.py compare its numbers."""

from types import SimpleNamespace

import pytest

from cudakiln.frameworks.layers import layer_folder
from cudakiln.frameworks.tensorflow.layer.contrib import make, read_sources
from cudakiln.guest.layer.patching import NotRestored
from cudakiln.model.versions import Span
from cudakiln.tables import read_table

ROWS = read_table(layer_folder("tensorflow") / "names.csv")
NAMES = {row["name"]: row for row in ROWS if "1.15.5" in Span.parse(row["written_for"])}


@pytest.fixture
def contrib():
    stand_in = SimpleNamespace(signal=SimpleNamespace(stft="the new stft"))
    return make(stand_in)


def test_a_name_comes_from_its_source(contrib):
    assert contrib.signal.stft == "the new stft"
    assert contrib.training.HParams is contrib.training.python.training.hparam.HParams
    assert {"rnn", "slim"} <= set(dir(contrib))


def test_probes_for_special_names_fail_plainly(contrib):
    assert not hasattr(contrib, "__wrapped__")
    assert not hasattr(contrib.graph_editor, "__path__")


def subclass_and_make(base):
    class Mine(base):
        pass

    return Mine()


@pytest.mark.parametrize(
    "use",
    [lambda x: x(), bool, str, list, lambda x: x == 1, lambda x: 2 * x, subclass_and_make],
)
def test_any_use_of_another_name_raises_with_the_advice_of_init(contrib, use):
    with pytest.raises(NotRestored, match=r"contrib\.cudnn_rnn\.CudnnLSTM,") as error:
        use(contrib.cudnn_rnn.CudnnLSTM)
    assert NAMES["tensorflow.contrib.cudnn_rnn.CudnnLSTM"]["advice"] in str(error.value)


def test_a_name_that_the_installed_release_lacks_raises(contrib):
    with pytest.raises(NotRestored, match="TPUEstimator"):
        contrib.tpu.TPUEstimator()


def test_init_warns_of_no_name_that_is_given():
    def row_for(name):
        return NAMES.get(name) or row_for(name.rpartition(".")[0])

    given = [
        f"{module}.{name}"
        for module, rows in read_sources().items()
        for _, names in rows
        for name in names
    ]
    assert [name for name in given if row_for(name)["given"] != "yes"] == []
