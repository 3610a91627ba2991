"""Loads whole modules that PyTorch 1.0.0 pickled, with an input and what they made of it there."""

from pathlib import Path

import torch

saved = torch.load(str(Path(__file__).with_name("saved_by_1_0_0.pt")))
output = saved["rnn"](saved["model"](saved["input"])[0])[0]
assert torch.allclose(output, saved["output"], atol=1e-5)
assert len(saved["model"].state_dict()) == 11
