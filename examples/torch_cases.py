"""Operators, small combinations and a transformer block. Give this file to -s."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from zoo_runner import case

Built = tuple[nn.Module, list[torch.Tensor]]


@case(tags=["operator"])
def linear() -> Built:
    return nn.Linear(16, 8), [torch.randn(4, 16)]


@case(tags=["operator"])
def conv2d() -> Built:
    return nn.Conv2d(3, 8, 3, padding=1), [torch.randn(1, 3, 16, 16)]


@case(tags=["operator"])
def layer_norm() -> Built:
    return nn.LayerNorm(16), [torch.randn(4, 16)]


@case(tags=["operator"])
def softmax() -> Built:
    return nn.Softmax(dim=-1), [torch.randn(4, 16)]


@case(tags=["operator"])
def embedding() -> Built:
    return nn.Embedding(100, 16), [torch.randint(100, (2, 8))]


@case(tags=["combination"])
def mlp() -> Built:
    return nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 4)), [torch.randn(4, 16)]


@case(tags=["combination"])
def conv_block() -> Built:
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
    return nn.Sequential(*layers), [torch.randn(1, 3, 16, 16)]


def best_class(scores: NDArray[np.float32]) -> NDArray[np.intp]:
    return np.asarray(scores.argmax(axis=-1))


@case(tags=["combination"], postprocess=best_class)
def classifier() -> Built:
    return nn.Sequential(nn.Flatten(), nn.Linear(48, 10)), [10 * torch.randn(4, 3, 4, 4)]


@case(tags=["transformer"])
def transformer_block() -> Built:
    block = nn.TransformerEncoderLayer(32, nhead=4, dim_feedforward=64, batch_first=True)
    return block, [torch.randn(2, 8, 32)]
