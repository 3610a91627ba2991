# written_for: 1.0-1.1
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


x = torch.tensor([1.5, -2.5, 3.0], requires_grad=True)
some, few = x > 0, torch.gt(x, 2)
show(some, ~some, 1 - some, some + few, some - few, some * 255, some ^ 1, sum(some))
show(x[some], x[~some], x.masked_fill(few, 9), x.masked_select(some), torch.where(some, x, -x))
show(torch.isnan(x), torch.tensor([True, False]), torch.lt(x.data, 0, out=torch.ByteTensor()))
x[some].sum().backward()
x.grad[few] = 5
show(x.grad)
print(some.tolist(), some.numpy().dtype)
