"""Code written for PyTorch 0.3."""

import io
import json

import torch
from torch import nn
from torch.autograd import Variable
from torch.nn import functional

# Counts and elements were Python's numbers, and a loss had one dimension.
right = torch.ones(300).eq(1)
assert 100.0 * right[:7].sum() / 8 == 87.5
assert sum(right[at] for at in range(300)) == sum(right) == 300
assert Variable(right).sum().data[0] == 300
model = nn.Sequential(nn.Linear(2, 2), nn.ReLU())
loss = model(Variable(torch.ones(3, 2))).sum()
assert isinstance(loss, Variable)
assert json.loads(json.dumps(loss.data[0])) == loss.data.numpy()[0] == float(loss[0])
assert torch.cat([loss, loss]).shape == (2,)
assert torch.ones(1, 1).squeeze().shape == torch.ones(3).multinomial().shape == (1,)
assert torch.arange(0, 3).type() == "torch.FloatTensor"
assert torch.normal(means=torch.ones(2), std=1e-9).tolist() == [1, 1]

# What comes of a volatile Variable is volatile, until that is taken back.
state = Variable(torch.ones(3, 2), volatile=True)
value = torch.cat([model(state.view(3, 2))] * 2).max(1)[0]
assert value.volatile
assert not value.requires_grad
assert not value.data.volatile
assert isinstance(value.mean().data[0], float)
assert 100.0 * value.data.eq(value.data).sum() / 16 == 37.5
assert nn.LSTM(2, 2)(state.unsqueeze(1))[0].volatile
torch.save(value, io.BytesIO())
value.volatile = False
assert (value * loss).requires_grad

column = Variable(torch.Tensor([[1], [2], [3]]))
assert nn.MSELoss()(column, column.view(3)).data[0] == 0
assert functional.smooth_l1_loss(column, column.view(3)).data[0] == 0
assert functional.pairwise_distance(column, column).shape == (3, 1)
assert nn.PairwiseDistance()(column, column).shape == (3, 1)

ramp = Variable(torch.Tensor([[[[0, 3], [0, 3]]]]))
for upsampled in (
    functional.upsample(ramp, scale_factor=2, mode="bilinear"),
    nn.Upsample(scale_factor=2, mode="bilinear")(ramp),
):
    assert torch.allclose(upsampled.data[0, 0, 0], torch.arange(0, 4))

named = nn.Sequential()
named.add_module("norm.1", nn.BatchNorm2d(1))
named.add_module("style", nn.InstanceNorm2d(1))
saved = named.state_dict()
assert len(saved) == 4
saved.update({"style.running_mean": torch.zeros(1), "style.running_var": torch.ones(1)})
saved["norm.1.bias"] = torch.ones(1)
named.load_state_dict(saved)
assert next(named.children()).bias.data[0] == 1
