# written_for: 0.3-1.3
"""A spatial transformer's training, whose losses depend on align_corners."""

import numpy as np
import torch
from torch.autograd import Variable
from torch.nn import functional

random = np.random.RandomState(0)
theta = Variable(torch.from_numpy(random.rand(1, 2, 3)).float(), requires_grad=True)
image = Variable(torch.from_numpy(random.rand(1, 1, 6, 6)).float())
optimizer = torch.optim.SGD([theta], lr=0.1)
for _ in range(3):
    warped = functional.grid_sample(image, functional.affine_grid(theta, image.size()))
    loss = (warped - image).pow(2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("loss %.6f" % float(loss))
