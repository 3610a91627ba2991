# written_for: 0.3-1.1
"""Integers divide to integers, and comparisons can be added up."""

import torch

counts = torch.LongTensor([7, 12, 3])
print((counts / 2).tolist())
print(((counts > 5) + (counts > 10)).tolist())
print((1 - (counts > 5)).tolist())
