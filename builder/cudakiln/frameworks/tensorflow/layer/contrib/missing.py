"""What old code gets for a name in tf.contrib that the layer cannot give."""

import csv
import os
from types import ModuleType

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_NAMES = os.path.join(os.path.dirname(os.path.dirname(__file__)), "names.csv")
_OWN_RELEASE = "replace it, or run the code on its own release"
_USES = "call bool int float index iter len getitem contains enter eq ne lt le gt ge str format"
_ARITHMETIC = "add sub mul truediv and or"


def refusal(name):
    # type: (str) -> NotRestored
    """With the advice that `init` gives for the name."""
    with open(_NAMES) as lines:
        rows = [row for row in csv.DictReader(lines) if (name + ".").startswith(row["name"] + ".")]
    advised = sorted((len(row["name"]), row["advice"]) for row in rows if row["advice"])
    way_out = advised[-1][1] if advised else _OWN_RELEASE
    return NotRestored("TensorFlow 2 removed %s" % name, "Instead, %s." % way_out)


class Missing(ModuleType):
    """It may be imported, and have names taken from it. All else raises NotRestored."""

    def __init__(self, name, *bases_and_body):
        # type: (str, *Any) -> None
        if bases_and_body:  # before Python 3.7, a class statement ends here
            _refuse(next(base for base in bases_and_body[0] if isinstance(base, Missing)))
        ModuleType.__init__(self, name)

    def __getattr__(self, name):
        # type: (str) -> Any
        if name == "__all__":
            _refuse(self)
        if name.startswith("__"):
            raise AttributeError(name)
        return Missing("%s.%s" % (self.__name__, name))

    def __mro_entries__(self, bases):
        # type: (Any) -> tuple[type]
        """A subclass may be defined, and has no instances."""
        return (type("Missing", (), {"__new__": lambda *_, **__: _refuse(self)}),)

    def __instancecheck__(self, value):
        # type: (Any) -> bool
        return False

    def __repr__(self):
        # type: () -> str
        return "<%s, which cudakiln's compatibility layer cannot restore>" % self.__name__

    def __exit__(self, *error):
        # type: (*Any) -> None
        """`with` looks for this before it calls `__enter__`."""


def _refuse(missing, *arguments, **options):
    # type: (Missing, *Any, **Any) -> None
    raise refusal(missing.__name__)


for _use in _USES.split() + [side + each for each in _ARITHMETIC.split() for side in ("", "r")]:
    setattr(Missing, "__%s__" % _use, _refuse)
