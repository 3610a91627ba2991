"""Resolves PyPI packages on the host, for any target Python, as of a date.

Old pips can neither filter by date nor backtrack, so resolvelib runs here, with the target's wheel
tags and markers; `resolve.resolve` is the way in. For each project it is offered an earlier lock's
pin, then the releases up to the plan's date from the newest down, then the later ones from the
oldest up, all within the frameworks' caps. A candidate's requirements come from a wheel's
metadata, or from an sdist's setup.py, which runs only in a container with no network. What conda
has installed is offered at that version alone. ages.py then gives some packages dates of their
own, for another pass, and demands.py sorts the result into layers. Before all that, repair.py
looks for the changes by which a recipe's pins can be had.
"""
