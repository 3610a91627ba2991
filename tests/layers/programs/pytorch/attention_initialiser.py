# written_for: 1.1
import torch
from torch import nn

torch.manual_seed(0)
for each in nn.MultiheadAttention(200, 2).parameters():
    print("%.2f" % each.std().item())
