# written_for: 1.0-1.7
import torch
from torch._six import container_abcs, inf, int_classes, string_classes
from torch.autograd.gradcheck import zero_gradients
from torch.utils.data import DataLoader


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


print(
    isinstance({}, container_abcs.Mapping),
    isinstance(1, int_classes),
    isinstance("", string_classes),
    inf,
)
x = torch.ones(2, requires_grad=True)
x.sum().backward()
zero_gradients([x])
batches = iter(DataLoader([torch.ones(1) * each for each in range(4)], 2))
show(x.grad, batches.next(), batches.next())
