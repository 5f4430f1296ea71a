"""A step against the textbook form, on every device and precision at hand."""

import copy

import pytest
import torch

from quoth.training import TrainSettings
from quoth.training.hardware import Hardware
from quoth.training.optimizer import Optimizer

CASES = [("cpu", "float32", 1e-5), ("cpu", "bfloat16", 0.05)]
if torch.cuda.is_available():
    CASES += [("cuda", "float32", 1e-5), ("cuda", "bfloat16", 0.05), ("cuda", "float16", 0.01)]


def loss(model, rows):
    return model(torch.stack(list(rows))).float().square().sum()


def gradient(model, batch):
    parts = torch.autograd.grad(loss(model, batch) / len(batch), list(model.parameters()))
    return torch.cat([part.flatten() for part in parts])


@pytest.mark.parametrize(("device", "precision", "tolerance"), CASES)
@pytest.mark.parametrize("micro_batch_size", [2, 7])
@pytest.mark.parametrize("rho", [0, 0.5])
def test_the_gradient_is_taken_rho_uphill(device, precision, tolerance, micro_batch_size, rho):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1)).to(
        device
    )
    batch = list(torch.randn(7, 4, device=device))
    start = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    here, uphill = gradient(model, batch), copy.deepcopy(model)
    torch.nn.utils.vector_to_parameters(start + rho * here / here.norm(), uphill.parameters())
    expected = gradient(uphill, batch)

    settings = TrainSettings(sam_rho=rho, micro_batch_size=micro_batch_size, precision=precision)
    optimizer = Optimizer(model, loss, settings, Hardware(device))
    for _ in range(6):  # float16's loss scale takes a few steps to settle
        optimizer.step(batch, learning_rate=0.0, seed=0)
    actual = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
    assert (actual - expected / expected.norm().clamp(min=1)).norm() < tolerance
    assert torch.equal(torch.nn.utils.parameters_to_vector(model.parameters()), start)
