"""The compatibility layer's machinery: an old release's interface and meaning, for old code only.

`start.py` runs as Python starts, and calls `install` in each framework's `layer/` folder. Those
register hooks with `imports.py`, and once their framework is imported they use `patching.py`.
`callers.py` tells old code from the rest.
"""
