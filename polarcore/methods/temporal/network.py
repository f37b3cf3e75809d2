"""The small network that says how far each measurement can be trusted.

It is shown local statistics of each band of a pyramid, nearly all without their sign, and answers with weights. It
draws nothing: every picture is a weighted sum of recorded pixels. `training/` makes its parameters.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from polarcore.methods.temporal.planes import (
    Planes,
    Time,
    following,
    halve,
    joined,
    library,
    over_time,
    spread,
)
from polarcore.methods.temporal.smoother import smooth

PARAMETERS = Path(__file__).with_suffix(".npz")
WIDTH = 16  # hidden channels
LARGEST = 12.0  # an answer's size; most are logarithms


class Network:
    """Layers that act on each pixel alone, joined across the pyramid and across time."""

    smooth = staticmethod(smooth)

    def __init__(self, parameters: Mapping[str, Planes]) -> None:
        self.parameters = parameters

    def linear(self, name: str, planes: Planes, outputs: int, bias: bool = True) -> Planes:
        mixed = self.parameters[name] @ planes.reshape(len(planes), -1)
        if bias:
            mixed += self.parameters[f"{name}.bias"]
        return mixed.reshape(outputs, *planes.shape[1:])

    def rectify(self, planes: Planes) -> Planes:
        return np.maximum(planes, 0, out=planes)

    def gather(self, name: str, features: Iterable[Planes]) -> list[Planes]:
        """On the way up the pyramid: what each level's `features` say, with what was gathered below it."""
        gathered: list[Planes] = []
        for number, planes in enumerate(features):
            hidden = self.linear(f"{name}{number}.features", planes, WIDTH)
            if gathered:
                hidden += self.linear(f"{name}{number}.finer", halve(gathered[-1]), WIDTH, bias=False)
            gathered.append(self.rectify(hidden))
        return gathered

    def relate(self, name: str, gathered: Planes, coarser: Planes | None, known: Planes | None, time: Time) -> Planes:
        """On the way down: the same in the light of other frames, the `coarser` level and what is `known` by now."""
        parts = self.linear(f"{name}.time", gathered, WIDTH, bias=False).reshape(4, -1, *gathered.shape[1:])
        hidden = joined(
            time.previous(parts[0]),
            following(parts[1]),
            over_time(time.short, parts[2]),
            over_time(time.long, parts[3]),
        )
        hidden += self.linear(f"{name}.own", gathered, WIDTH)
        if coarser is not None:
            hidden += spread(self.linear(f"{name}.coarser", coarser, WIDTH, bias=False), gathered)
        if known is not None:
            hidden += self.linear(f"{name}.known", known, WIDTH, bias=False)
        hidden = self.rectify(self.linear(f"{name}.second", self.rectify(hidden), WIDTH))
        return hidden + gathered

    def answer(self, name: str, hidden: Planes, count: int) -> Planes:
        return library(hidden).clip(self.linear(f"{name}.answer", hidden, count), -LARGEST, LARGEST)


@cache
def fitted_network() -> Network:
    with np.load(PARAMETERS) as archive:
        return Network({name: values.astype(np.float32) for name, values in archive.items()})
