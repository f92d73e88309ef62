"""The baseline that a classifier's speed is compared with: a small convolutional network in PyTorch."""

import time

import torch
from torch import nn

BATCH = 64


def network() -> nn.Module:
    """The weights are random, since the time does not depend on them."""
    blocks = [
        layer
        for narrow, wide in ((3, 16), (16, 32), (32, 64))
        for layer in (nn.Conv2d(narrow, wide, 3, padding=1), nn.MaxPool2d(2), nn.ReLU())
    ]
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(64 * 4 * 4, 10)).to(
        memory_format=torch.channels_last
    )


@torch.inference_mode()
def millis_to_classify(count: int, threads: int) -> float:
    torch.set_num_threads(threads)
    model = network()
    batches = torch.randint(256, (count, 3, 32, 32), dtype=torch.uint8).split(BATCH)

    def classify(images: torch.Tensor) -> torch.Tensor:
        return model(images.to(torch.float32, memory_format=torch.channels_last).div_(255)).argmax(1)

    # PyTorch picks its kernels when it first meets a shape, and the last batch may be shorter.
    for batch in (batches[0], batches[-1]):
        classify(batch)
    start = time.perf_counter()
    for batch in batches:
        classify(batch)
    return 1000 * (time.perf_counter() - start)
