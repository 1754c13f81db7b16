"""The article's LSTM comparator. It needs the `lstm` extra."""

import numpy as np
import torch

from notchcast.article.forecasters import Predict
from notchcast_kernels.arrays import F64

_UNITS, _ITERATIONS, _RATE, _DECAY = 10, 250, 0.005, 0.2


def fit_lstm(inputs: F64, targets: F64, seed: int) -> Predict:
    """Adam on the standardised samples as one sequence. The rate decays once, half-way."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    memory, readout = (
        torch.nn.LSTM(inputs.shape[1], _UNITS),
        torch.nn.Linear(_UNITS, targets.shape[1]),
    )
    optimiser = torch.optim.Adam([*memory.parameters(), *readout.parameters()], _RATE)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, _ITERATIONS // 2, _DECAY)
    sequence, wanted = _standardised(inputs, inputs), _standardised(targets, targets)
    for _ in range(_ITERATIONS):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(readout(memory(sequence)[0]), wanted).backward()
        optimiser.step()
        schedule.step()

    def predict(so_far: F64) -> F64:
        with torch.no_grad():
            last = readout(memory(_standardised(so_far, inputs))[0][-1]).numpy()
        return targets.mean(axis=0) + targets.std(axis=0) * last

    return predict


def _standardised(rows: F64, like: F64) -> torch.Tensor:
    spread = like.std(axis=0)
    return torch.tensor((rows - like.mean(axis=0)) / np.where(spread > 0, spread, 1)).float()
