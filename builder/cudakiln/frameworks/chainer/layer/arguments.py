"""What the other parts share: old argument lists, and attributes that old code sees differently."""

import sys

from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old

if TYPE_CHECKING:
    from typing import Any  # noqa: F401


def by_name(names, arguments, options):
    # type: (str, tuple[Any, ...], dict[str, Any]) -> dict[str, Any]
    """A call's arguments under the `names` that they had, in their old order."""
    order = names.split()
    if len(arguments) > len(order):
        raise TypeError("expected at most %d arguments: %s" % (len(order), ", ".join(order)))
    for name in set(order[: len(arguments)]).intersection(options):
        raise TypeError("got multiple values for argument %r" % name)
    return dict(zip(order, arguments), **options)


class OwnAttribute(object):
    """An attribute whose name Chainer has since taken, or whose value it now converts.

    Old code reads what it has written, and Chainer goes on with its own.
    """

    def __init__(self, owner, name):
        # type: (type, str) -> None
        self.name, self.key = name, "_old_" + name
        self.theirs = getattr(owner, name, None)  # a read-only property, or None
        setattr(owner, name, self)

    def __get__(self, instance, kind=None):
        # type: (Any, Any) -> Any
        if instance is None:
            return self
        held = vars(instance)
        if self.key in held and is_old(sys._getframe(1).f_globals):
            return held[self.key]
        if self.theirs:
            return self.theirs.__get__(instance, kind)
        if self.name not in held and self.key not in held:
            raise AttributeError(self.name)
        return held.get(self.name, held.get(self.key))

    def __set__(self, instance, value):
        # type: (Any, Any) -> None
        is_ours = self.theirs or is_old(sys._getframe(1).f_globals)
        vars(instance)[self.key if is_ours else self.name] = value
