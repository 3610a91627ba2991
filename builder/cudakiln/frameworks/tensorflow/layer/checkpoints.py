"""Lets a Saver restore RNN cells from a checkpoint that has their names of before 1.2.

Code that was kept up often ships the weights that its first version trained.
"""

import re

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored, restore

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

_RENAMED = [
    (r"/(linear/matrix|weights|w0)\b", "/kernel"),
    (r"/(linear/bias|biases|b)\b", "/bias"),
    (r"/wp0\b", "/projection/kernel"),
    (r"\bbirnn/", "bidirectionalrnn/"),
]


def install():
    # type: () -> None
    @restore(tf.train.Saver, "restore")
    def restore_by_old_names(new, saver, sess, save_path):
        # type: (Callable[..., Any], Any, Any, str) -> None
        try:
            new(saver, sess, save_path)
        except tf.errors.NotFoundError:
            if not _load_renamed(saver._var_list, sess, save_path):
                raise


def _spelling(name):
    # type: (str) -> str
    """One for all the names that a cell's variable has had."""
    plain = name.lower().replace("_", "")
    if "cell" not in plain:
        return name
    for old, new in _RENAMED:
        plain = re.sub(old, new, plain)
    return plain


def _load_renamed(variables, session, path):
    # type: (Any, Any, str) -> bool
    """Whether the checkpoint had every variable. The graph may be final, so it adds nothing."""
    if not isinstance(variables, dict):
        variables = {each.op.name: each for each in variables or () if hasattr(each, "op")}
    if not variables or not tf.train.checkpoint_exists(path):
        return False
    reader = tf.train.NewCheckpointReader(path)
    stored = {_spelling(name): name for name in reader.get_variable_to_shape_map()}
    wanted = {_spelling(name): variable for name, variable in variables.items()}
    if not all(name in stored and hasattr(wanted[name], "load") for name in wanted):
        return False
    for name in set(stored) - set(wanted):
        if re.sub(r"/cell\d+/", "/cell0/", name).replace("/bw/", "/fw/") in wanted:
            raise NotRestored(
                "The checkpoint holds %s, but from TensorFlow 1.2 a cell that is used twice has "
                "one set of weights" % stored[name],
                "If the code is older than that, say so: `written_for: {tensorflow: 1.0}`.",
            )
    for name, variable in wanted.items():
        variable.load(reader.get_tensor(stored[name]), session)
    return True
