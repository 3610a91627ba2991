# written_for: 1.2
import torch

print((torch.ones(2) > 0) * 255)
