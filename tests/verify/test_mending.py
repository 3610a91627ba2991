"""The way out for a failed import that the table of names cannot judge."""

from cudakiln.infer.notes import Where
from cudakiln.infer.readers.imports import Need, Use
from cudakiln.model.plan import Flavour
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock
from cudakiln.verify.project import _mend


def test_a_name_that_no_table_knows_gets_a_line_to_try():
    recipe = load_recipe("chainer1-cuda7", Flavour.CPU)
    lock = current_lock(recipe, Flavour.CPU)
    six = next(each.version for each in lock.python_packages if each.name == "six")

    def mend(name, cause):
        return _mend(Use(name, Where("train.py", 1), Need.MAIN, True), cause, recipe, lock)

    assert f"`- six<{six}`" in mend("six.gone", "cannot import name 'gone' from 'six'")
    assert f"`- six<{six}`" in mend("six.gone.name", "No module named 'six.gone'")
    assert "try another release" in mend("chainer.conv_2d", "cannot import name 'conv_2d'")
