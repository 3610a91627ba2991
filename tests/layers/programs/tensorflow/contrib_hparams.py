# written_for: 1.9-1.15
"""contrib.training.HParams."""

import copy

from tensorflow.contrib.training import HParams

settings = HParams(rate=0.1, size=3, name="a", on=True, widths=[1, 2], unset=None)
print(
    settings.parse("rate=1e-3,size=7, name=b/c.d,on=false,widths=[3,4,5]").to_json(sort_keys=True)
)
settings.parse_json('{"rate": 2, "widths": [9]}').add_hparam("more", 1.5)
settings.set_hparam("name", "z")
settings.size = 11
settings.del_hparam("unset")
print(sorted(copy.deepcopy(settings).values().items()))
print("rate" in settings, "unset" in settings, settings.get("size"), settings.get("other", 5))
for text in (
    "size=1.5",
    "other=1",
    "on=maybe",
    "size=[1]",
    "widths=1",
    "size=1,size=2",
    "size",
    "on=0",
):
    try:
        print(text, settings.parse(text).on)
    except ValueError:
        print(text, "is refused")
for name, value in (("size", 2.5), ("size", True), ("on", 1), ("name", 3), ("rate", "1")):
    try:
        settings.set_hparam(name, value)
    except ValueError:
        print(name, value, "is refused")
