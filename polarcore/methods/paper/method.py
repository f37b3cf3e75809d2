"""The paper's method behind the interface."""

from collections.abc import Iterator

from polarcore.methods.interface import Problem
from polarcore.methods.layers import Layers
from polarcore.methods.paper.em import recover_eye
from polarcore.methods.paper.settings import PaperSettings

Settings = PaperSettings


def halo(fps: float) -> int:
    return 0


def recover(problem: Problem, settings: PaperSettings) -> Iterator[Layers]:
    clip = problem.clip
    for frame in problem.wanted:
        yield recover_eye(
            clip.composite[frame],
            clip.reflection[frame],
            clip.outside == 0,
            clip.clipped[:, frame],
            t_b=problem.t_b,
            skin=problem.skin,
            white=problem.white,
            settings=settings,
        )
