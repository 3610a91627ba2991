# written_for: 0.4-1.13
"""zero_grad leaves zeros, so momentum goes on moving a weight that is out of use."""

import torch

used, idle = (torch.ones(1, requires_grad=True) for _ in range(2))
optimizer = torch.optim.SGD([used, idle], lr=0.1, momentum=0.9)
for step in range(3):
    optimizer.zero_grad()
    (used * (2 if step else idle)).sum().backward()
    optimizer.step()
    print("%.4f %.4f" % (used.item(), idle.item()))
