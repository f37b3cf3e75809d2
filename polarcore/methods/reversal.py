"""Darkness reversal, the paper's baseline: I_b = T_b^-1 I_c, with the reflection left in."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from pydantic import BaseModel

from polarcore.methods.interface import Problem
from polarcore.methods.layers import Layers
from polarcore.methods.temporal.matching import sampling_map
from polarcore.model.stacks import read_at


class Settings(BaseModel):
    """It has none."""


def halo(fps: float) -> int:
    return 0


def recover(problem: Problem, settings: Settings) -> Iterator[Layers]:
    reverse = np.linalg.inv(problem.t_b)
    return eyes_alone(problem, (cv2.transform(problem.clip.composite[frame], reverse) for frame in problem.wanted))


def eyes_alone(problem: Problem, eyes: Iterable[np.ndarray]) -> Iterator[Layers]:
    """Layers for a method that gives only the eye. The lens's usual warp serves to measure what reflection is left."""
    shape = problem.clip.outside.shape
    where, unknown = sampling_map(problem.model.shape, shape), np.full((1, 1, 3), np.nan, np.float32)
    for frame, eye in zip(problem.wanted, eyes, strict=True):
        yield Layers(
            eye=eye,
            warped=read_at(problem.clip.reflection[frame], where),
            scale=unknown,
            disparity=unknown[..., :2],
            unobserved=np.zeros(shape, bool),
            confidence=np.zeros(shape, np.float32),
            iterations=0,
            residual=np.nan,
        )
