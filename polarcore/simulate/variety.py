"""Random scenes: any glasses, face, room and cameras that a user might well have."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polarcore.simulate.scene import Scene

PLASTICS = [(0.1, 0.1, 0.11)] * 5 + [(0.9, 0.9, 0.88), (0.7, 0.12, 0.1), (0.12, 0.25, 0.6), (0.85, 0.7, 0.15)]
METALS = [(0.5, 0.5, 0.52), (0.6, 0.48, 0.28), (0.2, 0.19, 0.19)]


def random_scene(seed: int, **fixed: Any) -> Scene:
    """A second and a half at 640x480, always the same for a seed. `fixed` options replace what was drawn."""
    random = Scene(seed=seed).random("variety")
    size = {"seed": seed, "width": 640, "height": 480, "frames": 45, "lens_pixels": round(random.uniform(55, 110))}
    drawn = _glasses(random) | _surroundings(random) | _cameras(random)
    # With no chart, nobody can know T_g. Such a user sets exposure and white balance with the filters on.
    drawn["filter_cancelled"] = not drawn["calibration"]
    return Scene(**size | {key: _rounded(value) for key, value in drawn.items()} | fixed)


def _rounded(value: Any) -> Any:
    return round(value, 3) if isinstance(value, float) else value


def _pick(random: np.random.Generator, choices: Sequence[Any]) -> Any:
    return choices[int(random.integers(len(choices)))]


def _sometimes(random: np.random.Generator, chance: float, low: float, high: float) -> float:
    return random.uniform(low, high) * (random.random() < chance)


def _glasses(random: np.random.Generator) -> dict[str, Any]:
    rim = _pick(random, ["moulded"] * 4 + ["wire", "half"])
    return {
        "rim": rim,
        "rim_shape": _pick(random, ["tapered"] * 4 + ["cat-eye", "rounded", "round", "square", "aviator"]),
        "rim_colour": _pick(random, METALS if rim == "wire" else PLASTICS),
        "rim_pattern": "solid" if rim == "wire" else _pick(random, ["solid"] * 4 + ["tortoise", "tortoise", "striped"]),
        "rim_width": random.uniform(2.5, 4.5),
        "rim_gloss": random.uniform(0.3, 1.2),
        "lens": _pick(random, ["curved"] * 10 + ["flat", "rippled"]),
        "shade": random.uniform(0.55, 0.9),
        "back_reflection": random.uniform(0.3, 0.8),
        "tint_mismatch": random.uniform(0, 0.04),
        "smudges": _sometimes(random, 0.5, 0.2, 1),
    }


def _surroundings(random: np.random.Generator) -> dict[str, Any]:
    return {
        "skin": random.random(),
        "motion": random.uniform(0.5, 1.6),
        "head_turn": 3 + _sometimes(random, 0.4, 2, 9),
        "glare": float(np.exp(random.uniform(np.log(0.3), np.log(1.5)))),
        "screen": bool(random.random() < 0.8),
        "film": bool(random.random() < 0.3),
        "lamp_flicker": _sometimes(random, 0.35, 0.01, 0.05),
    }


def _cameras(random: np.random.Generator) -> dict[str, Any]:
    return {
        "swapped_filters": bool(random.random() < 0.5),
        "leak": random.uniform(0.01, 0.045),
        "exposure": random.uniform(0.8, 1.3),
        "gain_mismatch": random.uniform(-0.08, 0.08),
        "colour_mismatch": random.uniform(-0.03, 0.03),
        "noise": random.uniform(0.6, 2),
        "noise_filter": _sometimes(random, 0.5, 0.3, 1),
        "softness": _sometimes(random, 0.25, 0.5, 1),
        "rolling_shutter": random.uniform(0.3, 0.9),
        "shutter_offset": _sometimes(random, 0.6, -0.5, 0.5),
        "crf": int(random.integers(16, 24)),
        "outlines": False,
        "calibration": bool(random.random() < 0.4),
    }
