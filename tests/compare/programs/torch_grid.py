import numpy as np
import torch

sampled = torch.nn.functional.grid_sample(torch.rand(1, 1, 4, 4), torch.rand(1, 2, 2, 2) * 2 - 1)
print("sum", sampled.sum().item())
np.savez("sampled.npz", values=sampled.numpy())
