"""Another face in place of a clip's own, at each step, so that the network cannot learn what drawn faces look like."""

import numpy as np
import torch
from torch.nn.functional import interpolate

from polarcore.methods.temporal.planes import blur

SHADOW = torch.tensor([0.3, 1, 1]).reshape(3, 1, 1, 1)  # skin in shadow loses its green and blue first


def to_light(code: torch.Tensor) -> torch.Tensor:
    return torch.where(code > 0.04, ((code.clip(0) + 0.055) / 1.055) ** 2.4, code / 12.92)


def to_code(light: torch.Tensor) -> torch.Tensor:
    return 1.055 * light.clip(0.0031) ** (1 / 2.4) - 0.055 + 12.92 * (light - 0.0031).clip(None, 0)


def disguised(code: torch.Tensor, random: np.random.Generator) -> torch.Tensor:
    """sRGB planes with darker darks, folds, blotches and a brow, and lids and irises that are never quite still."""
    frames, height, width = code.shape[1:]

    def still(across: float, channels: int = 1, flat: float = 1) -> torch.Tensor:
        cells = torch.randn(channels, 1, max(int(flat * across * height / width), 2), max(int(across), 2))
        return interpolate(cells, (height, width), mode="bicubic")

    def changing(across: int, channels: int) -> torch.Tensor:
        cells = torch.randn(channels, 1, frames // int(random.integers(1, 7)) + 1, across, across)
        return interpolate(
            interpolate(cells, (frames, across, across), mode="trilinear")[:, 0], (height, width), mode="bilinear"
        )

    def some(most: float) -> float:
        return random.uniform(0, most)

    grey = code.mean(0, keepdim=True)
    code = code + some(0.85) * (grey * code.mean((1, 2, 3), keepdim=True) / grey.mean() - code)
    darkness = (1 - grey / grey[:, 0].median()).clip(0, 1)
    tone = -darkness * darkness * some(2.5) - darkness * (some(1.2) * SHADOW + 0.1 * torch.randn(3, 1, 1, 1))
    if random.random() < 0.35:  # against dark skin, the whites are many times as bright
        whiteness = (code.amin(0, keepdim=True) / code[:, 0].amin(0).median() - 1.15).clip(0, 0.5)
        tone = tone + some(1.8) * whiteness
    marks = sum(
        some(depth) * still(across, flat=1.5)
        for across, depth in ((2, 0.16), (4, 0.13), (7, 0.07), (14, 0.025), (60, 0.02))
    )
    marks = (
        marks
        + some(0.02) * still(3, 3)
        + some(0.008) * still(8, 3)
        + (some(0.05) * still(8, flat=1.5) + some(0.05) * still(3)) * (SHADOW - 0.7) * 2
    )
    folds = torch.exp(-((still(4, flat=2) / random.uniform(0.1, 0.5)) ** 2)) * still(3).clip(0)
    rows = torch.linspace(0, 1, height)[:, None]
    brow = torch.sigmoid((random.uniform(-0.2, 0.25) + 0.06 * still(3) - rows) * random.uniform(15, 50))
    marks = marks - (some(0.25) * folds + some(0.8) * brow * (1 + 0.2 * still(40))) * (
        1 + 0.15 * torch.randn(3, 1, 1, 1)
    )
    code = code * torch.exp(tone + marks - marks.mean((1, 2, 3), keepdim=True))
    if frames > 1 and random.random() < 0.65:
        shifts = some(width / 200) * changing(int(random.integers(4, 10)), 2)
        code = code + sum(
            shift * slope for shift, slope in zip(shifts, torch.gradient(blur(code), dim=(2, 3)), strict=True)
        )
        code = code * (1 + some(0.008) * changing(3, 1) + some(0.008) * changing(16, 1))
    return code.clip(0, 1.6)
