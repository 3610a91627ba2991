# written_for: 1.0-1.13
import torch
from torch import nn
from torch.optim import lr_scheduler as schedulers


class Halving(schedulers._LRScheduler):
    def get_lr(self):
        return [base / 2**self.last_epoch for base in self.base_lrs]


for make in (
    lambda optimizer: schedulers.StepLR(optimizer, 2),
    lambda optimizer: schedulers.StepLR(optimizer, 2, last_epoch=2),
    lambda optimizer: schedulers.MultiStepLR(optimizer, [0, 2, 2]),
    lambda optimizer: schedulers.ExponentialLR(optimizer, 0.5),
    lambda optimizer: schedulers.CosineAnnealingLR(optimizer, 6),
    lambda optimizer: schedulers.LambdaLR(optimizer, lambda count: count),
    Halving,
):
    for epochs in ([None] * 4, [0, 1, 4]):
        group = {"params": [nn.Parameter(torch.ones(1))], "initial_lr": 1.0}
        optimizer = torch.optim.SGD([group], lr=1.0)
        scheduler = make(optimizer)
        rates = [group["lr"]]
        for epoch in epochs:
            scheduler.step(epoch)
            rates += [group["lr"], scheduler.get_lr()[0]]
            group["lr"] *= 3  # a chained formula keeps this, a closed one forgets it
        print(isinstance(scheduler, schedulers._LRScheduler), ["%.6f" % each for each in rates])
print(schedulers.ReduceLROnPlateau(optimizer, verbose=True, patience=3).patience)
