# written_for: 1.0-1.6
import numpy as np
import torch
from PIL import Image
from torchvision import transforms
from torchvision.models.resnet import model_urls
from torchvision.utils import make_grid, save_image


def show(*tensors):
    for each in tensors:
        values = each.detach().double().numpy().ravel()
        print(each.dtype, list(each.shape), " ".join("%.6f" % value for value in values))


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


image = Image.fromarray((rand(8, 8, 3).numpy() * 255).astype("uint8"))
steps = [
    transforms.Scale(4, Image.NEAREST),
    transforms.RandomSizedCrop(4, scale=(1, 1), ratio=(1, 1)),
    transforms.RandomRotation((90, 90), resample=Image.NEAREST),
    transforms.ToTensor(),
]
show(transforms.Compose(steps)(image), make_grid(rand(2, 1, 1, 2), normalize=True, range=(0, 2)))
print(transforms.RandomAffine(0, fillcolor=0)(image).size, model_urls["resnet18"].split("-")[0])
save_image(rand(4, 1, 2, 2), "grid.png", 2, 0)
print(Image.open("grid.png").size)
