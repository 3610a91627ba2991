"""Flags and tf.app.run from 1.5 to 1.13, which used Abseil's flags but not its app or logging.

Importing TensorFlow now defines their flags too, among them `log_dir` and `verbosity`.
"""

import functools
import importlib
import sys
from types import SimpleNamespace

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

flags = tf.flags


def _free(name):
    # type: (Any) -> None
    """Takes the name from Abseil or TensorFlow, if it is theirs."""
    owner = str(flags.FLAGS.find_module_defining_flag(name))
    if owner.startswith(("absl.", "tensorflow.")):
        delattr(flags.FLAGS, name)


def _freeing(define):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    @functools.wraps(define)
    def define_anew(*arguments, **options):
        # type: (*Any, **Any) -> Any
        _free(arguments[0] if arguments else options.get("name", options.get("flag_name")))
        return define(*arguments, **options)

    return define_anew


def run(main=None, argv=None):
    # type: (Callable[..., Any] | None, list[str] | None) -> None
    importlib.import_module("absl.app").define_help_flags()
    rest = flags.FLAGS(sys.argv if argv is None else argv, known_only=True)
    sys.exit((main or sys.modules["__main__"].main)(rest))


flags.disclaim_key_flags()  # so that --help lists a flag under the file that asked for it
_KINDS = "bool boolean enum float integer list multi_float multi_integer multi_string string"
_NAMES = ["DEFINE_" + kind for kind in _KINDS.split()]
definers = SimpleNamespace(**{name: _freeing(getattr(flags, name)) for name in _NAMES})
