"""The method's network on PyTorch, and a plain loop to fit it with."""

import time
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from polarcore.methods.temporal.network import Network
from polarcore.methods.temporal.smoother import smooth


class Smooth(torch.autograd.Function):
    """The smoother solves a symmetric system, so its gradient is the same smoother's answer to another question."""

    @staticmethod
    def forward(context: Any, *inputs: torch.Tensor) -> torch.Tensor:
        x = torch.from_numpy(smooth(*(tensor.detach().numpy() for tensor in inputs)))
        context.save_for_backward(x, *inputs[1:])
        return x

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:
        x, *weights = context.saved_tensors
        pull = torch.from_numpy(smooth(*(tensor.detach().numpy() for tensor in (gradient, *weights))))
        steps = torch.zeros_like(x[:1])
        steps[:, 1:] = -(pull.diff(dim=1) * x.diff(dim=1)).sum(0, keepdim=True)
        return pull, -(pull * x).sum(0, keepdim=True), steps


class Learner(Network):
    """Makes each layer's parameters when it is first used."""

    smooth = staticmethod(Smooth.apply)

    def __init__(self, path: Path) -> None:
        saved = np.load(path) if path.exists() else {}
        super().__init__({name: torch.tensor(saved[name], dtype=torch.float32, requires_grad=True) for name in saved})
        self.path = path
        torch.set_flush_denormal(True)

    def linear(self, name: str, planes: torch.Tensor, outputs: int, bias: bool = True) -> torch.Tensor:
        if name not in self.parameters:
            size = (0.1 if name.endswith("answer") else 0.8) / len(planes) ** 0.5
            self.parameters[name] = (size * torch.randn(outputs, len(planes))).requires_grad_()
            if bias:
                self.parameters[f"{name}.bias"] = torch.zeros(outputs, 1, requires_grad=True)
        return super().linear(name, planes, outputs, bias)

    def rectify(self, planes: torch.Tensor) -> torch.Tensor:
        return torch.relu(planes)

    def save(self) -> None:
        np.savez(self.path, **{name: values.detach().numpy().astype("f2") for name, values in self.parameters.items()})

    def fit(self, losses: Callable[[], Iterator[torch.Tensor]], steps: int, rate: float) -> None:
        """Adam, on the sum of each step's `losses`, at a rate that rises briefly and then falls to nothing."""
        next(losses())
        optimiser, recent = torch.optim.Adam(self.parameters.values(), rate, (0.9, 0.98), fused=True), []
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 50, 1, 1.4 * (1 - step / steps))
            optimiser.zero_grad()
            for loss in losses():
                loss.backward()
                recent.append(loss.item())
            if torch.nn.utils.clip_grad_norm_(self.parameters.values(), 1.0, foreach=True).isfinite():
                optimiser.step()
            if (step + 1) % 250 == 0 or step + 1 == steps:
                print(f"step {step + 1}: loss {np.mean(recent):.3f}, {time.process_time():.0f} s", flush=True)
                recent.clear()
                self.save()


def each_plane(change: Callable[[Any], Any], value: Any) -> Any:
    """The same dataclass, with `change` applied to all the planes in it."""
    if is_dataclass(value):
        return replace(value, **{f.name: each_plane(change, getattr(value, f.name)) for f in fields(value)})
    return change(value) if getattr(value, "ndim", 0) == 4 else value


def packed(value: Any) -> Any:
    return each_plane(lambda planes: planes.astype(np.float16), value)


def unpacked(value: Any) -> Any:
    return each_plane(lambda planes: torch.from_numpy(planes).float().contiguous(), value)
