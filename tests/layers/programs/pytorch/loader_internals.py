# written_for: 1.0
import numpy as np
import torch
from torch import nn
from torch.utils.data.dataloader import DataLoader, _DataLoaderIter, numpy_type_map


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


loader = DataLoader([1, 2], 2)
loader.dataset = [3, 4]
show(
    next(_DataLoaderIter(loader)),
    numpy_type_map["int32"]([1]),
    torch.ones(1).type("torch.LongTensor"),
)
data, sizes = nn.utils.rnn.pack_padded_sequence(rand(3, 2, 1), [3, 1])
show(data, sizes)
