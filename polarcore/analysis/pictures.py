"""Pictures for the pages: the worst frames, taken apart into their layers."""

import base64
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from polarcore.analysis.summary import Summary
from polarcore.analysis.traces import Traces
from polarcore.model.colour import Curve
from polarcore.store import layout
from polarcore.store.patches import read_patches
from polarcore.store.store import Store

LayerSource = Callable[[Store, str, int, int], dict[str, np.ndarray]]
"""Gives the layers of (store, label, frame, eye) on the lens grid, in linear light."""

WORST_FRAMES = 3
APART = 5  # frames, so that one glitch is not shown thrice


@dataclass(frozen=True)
class Picture:
    title: str
    uri: str
    symbol: str = ""  # the subscript of the paper's I
    span: tuple[str, str] | None = None  # what the ends of its colour scale mean


@dataclass(frozen=True)
class WorstFrame:
    frame: int
    eye: int
    flicker: float
    pictures: list[Picture]


def worst_frames(store: Store, traces: Traces, summary: Summary, layers_of: LayerSource) -> list[WorstFrame]:
    """The worst events, then whatever else flickers most."""
    flicker = traces.values["flicker"]
    solved = (traces.values["strength"] > 0) & (traces.values["status"] == 0)
    rank = np.where(solved, np.nan_to_num(flicker), -1)
    for event in summary.events[:WORST_FRAMES]:
        rank[event.frame, event.eye] *= 1000
    chosen: list[WorstFrame] = []
    while len(chosen) < WORST_FRAMES and rank.max() >= 0:
        frame, eye = divmod(int(rank.argmax()), 2)
        pictures = layer_pictures(layers_of(store, traces.label, frame, eye))
        chosen.append(WorstFrame(frame, eye, float(flicker[frame, eye]), pictures))
        rank[max(frame - APART, 0) : frame + APART + 1] = -1
    return chosen


def layer_pictures(layers: dict[str, np.ndarray]) -> list[Picture]:
    """The steps from what the cameras saw to the eye. The three pictures of glare share one exposure."""
    glass, exposure = layers["composite"].max(-1) > 0, _exposure(layers["composite"])
    recorded = [
        Picture("Composite", _light(layers["composite"] * exposure), symbol="c"),
        Picture("Reflection", _light(layers["reflection"] * exposure), symbol="r"),
    ]
    eye = Picture("Eye", _light(layers["eye"] * _exposure(layers["eye"])), symbol="b")
    if not glass.any() or np.isnan(layers["scale"]).all():  # Reversal models no reflection.
        return [*recorded, eye]
    return [
        *recorded,
        Picture("Warped reflection", _light(layers["warped"] * exposure)),
        _field("Scale", layers["scale"].mean(-1), glass, "{:.2f}"),
        _field("Disparity (px)", np.linalg.norm(layers["disparity"], axis=-1), glass, "{:.1f}"),
        Picture("Unobserved (white)", _data_uri(np.where(layers["unobserved"], 255, 80 * glass).astype("u1"), "png")),
        _field("Confidence", layers["confidence"], glass, "{:.0f}", (0, 1)),
        eye,
    ]


def thumbnail(store: Store, label: str, frame: int) -> str:
    """The result in one frame, 240 pixels wide."""
    view = int(store.read(layout.PAIRS, "source_index", frame, frame + 1)[0, 0] < 0)
    patch = read_patches(store, label, frame, frame + 1)[0, view, ..., :3]
    height = max(1, round(240 * patch.shape[0] / patch.shape[1]))
    return _data_uri(cv2.resize(patch, (240, height), interpolation=cv2.INTER_AREA), "jpeg")


def _data_uri(image: np.ndarray, kind: str) -> str:
    """An RGB or grey uint8 image as a "png" or "jpeg" to put in a page."""
    encoded = cv2.imencode(f".{kind}", image[..., ::-1] if image.ndim == 3 else image)[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"


def _light(light: np.ndarray) -> str:
    return _data_uri(np.round(Curve.named("srgb").to_code(light) * 255).astype(np.uint8), "jpeg")


def _exposure(light: np.ndarray) -> float:
    return 1 / float(np.clip(np.percentile(light, 99) / 0.8, 0.1, 1))


def _field(
    title: str, field: np.ndarray, glass: np.ndarray, number: str, ends: tuple[float, float] | None = None
) -> Picture:
    field = np.nan_to_num(field)
    low, high = ends or np.percentile(field[glass], (1, 99))
    levels = np.round(np.clip((field - low) / max(high - low, 1e-3), 0, 1) * 255).astype(np.uint8)
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1] * glass[..., None]
    return Picture(title, _data_uri(colours, "png"), span=(number.format(low), number.format(high)))
