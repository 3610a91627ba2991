"""Runs a command on the stack that the code was written for and on the installed one, and compares.

`session.compare` is the way in. `old_stack` derives and builds the first, and `side` runs the
command on either, in the private copies of its folders that `copies` makes. `printed` and `written`
then compare the numbers, and `draws` says what `guest/replay/` could not replay.
"""
