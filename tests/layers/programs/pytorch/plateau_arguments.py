# written_for: 1.0-1.6
import torch
from torch import nn

optimizer = torch.optim.SGD([nn.Parameter(torch.ones(1))], lr=1.0)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "min", 0.5, 0, False, 0.2)
for loss in (1.0, 0.9, 0.5):
    scheduler.step(loss)
    print(optimizer.param_groups[0]["lr"])
