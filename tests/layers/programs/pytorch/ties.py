# written_for: 1.0-1.5
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


x = torch.tensor([[1.0, 3, 3], [2, 2, 5]], requires_grad=True)
show(x.argmax(1), x.argmin(dim=1), x[0].argmax(), *x.max(1), *torch.min(x, dim=1, keepdim=True))
for f in (lambda: x[0].max(), lambda: torch.max(x, x.detach()), lambda: x.max(1)[0]):
    show(*torch.autograd.grad(f().sum(), x))
