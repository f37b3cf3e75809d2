"""The temporal method behind the interface."""

from collections.abc import Iterator

from polarcore.methods.interface import Problem
from polarcore.methods.layers import Layers
from polarcore.methods.temporal.finish import recover_eyes
from polarcore.methods.temporal.planes import HALO
from polarcore.methods.temporal.settings import TemporalSettings

Settings = TemporalSettings


def halo(fps: float) -> int:
    return HALO


def recover(problem: Problem, settings: TemporalSettings) -> Iterator[Layers]:
    return recover_eyes(problem.clip, problem.model, problem.wanted, t_b=problem.t_b, settings=settings)
