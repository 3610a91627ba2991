"""The tables of TensorFlow's layer, which need no TensorFlow to be checked."""

import pytest

from cudakiln.frameworks.layers import layer_folder
from cudakiln.frameworks.tensorflow.layer.arguments import as_before
from cudakiln.frameworks.tensorflow.layer.view import rows_for
from cudakiln.model.versions import Span, numbers
from cudakiln.tables import read_table

FOLDER = layer_folder("tensorflow")
RELEASES = ["0.12.1", *(f"1.{minor}.1" for minor in range(16))]


@pytest.mark.parametrize("release", RELEASES)
def test_the_image_reads_spans_as_the_host_does_and_finds_one_row_for_a_function(release):
    rows = rows_for("arguments", numbers(release))
    table = read_table(FOLDER / "arguments.csv")
    functions = [row["function"] for row in rows]
    assert functions == [x["function"] for x in table if release in Span.parse(x["written_for"])]
    assert len(set(functions)) == len(functions)


def test_init_warns_of_every_name_that_would_raise():
    warned = {row["name"] for row in read_table(FOLDER / "names.csv") if row["given"] == "no"}
    raising = [
        f"tensorflow{module.removeprefix('tf')}.{name}"
        for row in read_table(FOLDER / "sources.csv")
        if row["source"] == "missing"
        for module in row["modules"].split()
        for name in row["names"].split()
    ]
    assert raising
    assert [x for x in raising if x not in warned and x.rpartition(".")[0] not in warned] == []


def test_old_arguments_reach_their_new_places_and_wrong_calls_are_named():
    def concat(values, axis, name="new"):
        return values, axis, name

    old = as_before(concat, {"arguments": "concat_dim=axis values name", "defaults": "name='old'"})
    assert old(1, [2]) == old(concat_dim=1, values=[2]) == ([2], 1, "old")
    with pytest.raises(TypeError, match="multiple values for 'concat_dim'"):
        old(1, [2], concat_dim=1)
    with pytest.raises(TypeError, match="at most 3 arguments"):
        old(1, 2, 3, 4)
