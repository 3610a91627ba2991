# written_for: 1.0-1.1
import torch
from torch import nn

torch.manual_seed(0)
for layer in (nn.BatchNorm2d(9000), nn.InstanceNorm2d(9000, affine=True)):
    print("%.1f %.1f" % (layer.weight.mean().item(), layer.weight.std().item()))
print(list(nn.ModuleDict({"b": nn.ReLU(), "a": nn.ReLU()})), bool(nn.ReLU().train(1).training))
