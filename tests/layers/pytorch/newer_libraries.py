"""A library that is newer than the project keeps the installed release's meanings."""

import os
from pathlib import Path

import torch

LIBRARY = """
import torch

def results():
    counts = torch.tensor([7])
    scale = torch.nn.BatchNorm1d(1).weight.item()
    return (counts / 2).item(), (counts > 2).dtype, hasattr(torch, "potrf"), scale

class Logged(torch.Tensor):
    seen = []

    @classmethod
    def __torch_function__(cls, run, types, arguments=(), options=None):
        cls.seen.append(run is torch.div or run is torch.Tensor.masked_fill)
        return super().__torch_function__(run, types, arguments, options or {})
"""
library = {"__name__": "newer", "__file__": str(Path(os.__file__).with_name("newer.py"))}
exec(LIBRARY, library)

assert (torch.tensor([7]) / 2).item() == 3
assert library["results"]() == (3.5, torch.bool, False, 1)
logged = torch.ones(2).as_subclass(library["Logged"])
assert type(torch.div(logged, 2).masked_fill(logged > 0, 1)) is library["Logged"]
assert sum(library["Logged"].seen) == 2
