"""Code written for PyTorch 0.4.1."""

import torch
from torch import nn
from torch.nn import functional

loss = nn.Linear(2, 1)(torch.ones(2)).sum()
assert loss.data[0].dim() == 0
assert loss[0] == loss
assert float(100 * (torch.arange(8) > 2).sum() / 8) == 62
assert torch.randint(0, 5, (2,)).dtype == torch.float32
assert torch.ones(1).type("torch.LongTensor", **{"async": True}).dtype == torch.int64
assert functional.dropout(torch.ones(99)).sum() == 99  # `training` was off unless asked for

torch.manual_seed(0)
assert 0.24 < nn.ConvTranspose2d(4, 400, 2).weight.max() <= 0.25  # 1 / sqrt(4 * 2 * 2)
assert 0.09 < nn.Conv2d(100, 400, 1, groups=100).weight.max() <= 0.1

summed = nn.MultiLabelSoftMarginLoss(size_average=False)(torch.zeros(2, 3), torch.ones(2, 3))
assert abs(summed - 6 * 0.693147) < 1e-4

weighted = functional.binary_cross_entropy_with_logits(torch.zeros(2), torch.ones(2), pos_weight=3)
assert abs(weighted - 3 * 0.693147) < 1e-4
