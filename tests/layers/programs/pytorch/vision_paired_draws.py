# written_for: 1.0-1.5
import random

import numpy as np
import torch
from PIL import Image
from torchvision import transforms


def rand(*shape):
    return torch.from_numpy(np.random.RandomState(sum(shape)).rand(*shape)).float()


image = Image.fromarray((rand(8, 8, 3).numpy() * 255).astype("uint8"))
move = transforms.Compose([transforms.RandomCrop(3), transforms.RandomHorizontalFlip()])
seen = []
for seed in (1, 1, 2, 2, 3, 3):
    random.seed(seed)
    seen.append((move(image).tobytes(), transforms.RandomCrop.get_params(image, (2, 2))))
print(seen[::2] == seen[1::2], len(set(seen)))
