# written_for: 1.0-1.7
import numpy as np
import torch


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


x = rand(2, 4, 5)
half, whole = torch.rfft(x, 2), x.rfft(1, normalized=True, onesided=False)
show(half, whole, torch.irfft(half, 2, signal_sizes=(4, 5)), torch.irfft(half, 2))
show(torch.irfft(whole, 1, onesided=False), torch.fft(whole, 2), torch.ifft(whole, 1, True))
show(torch.stft(rand(16), 4, 4))
