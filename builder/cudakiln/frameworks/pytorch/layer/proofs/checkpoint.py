# written_for: 1.0-2.5
"""A checkpoint holds more than weights."""

import argparse
import io

import torch

file = io.BytesIO()
torch.save({"arguments": argparse.Namespace(rate=0.1), "weight": torch.ones(1) / 4}, file)
file.seek(0)
checkpoint = torch.load(file)
print("%.3f %.3f" % (checkpoint["arguments"].rate, checkpoint["weight"].item()))
