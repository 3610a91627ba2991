# written_for: 1.0.0
import numpy as np
import torch
from torchvision import datasets, transforms


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


show(transforms.Normalize((0.5, 0.4, 0.3), (0.5, 0.5, 0.5))(rand(1, 2, 2)))
show(transforms.Normalize((0.5,), (0.5,))(rand(3, 1, 2)))
digits = datasets.CIFAR10.__new__(datasets.CIFAR10)
digits.train, digits.transform, digits.target_transform = True, None, None
digits.train_data, digits.train_labels = np.zeros((2, 4, 4, 3), "uint8"), [5, 6]
print(len(digits), digits[1][1], digits.train_labels)
