"""What `compare` runs inside both images. It is mounted at run time, and is part of neither.

`start.py` runs as Python starts. It fixes the seeds, and has each framework's `replay.py` pass its
random draws through `tape.py`, which records them on the old side and replays them on the new.
Afterwards `arrays.py` compares the files that were written, which `readers.py` opens.
"""
