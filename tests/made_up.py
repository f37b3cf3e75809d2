"""Traces and whole output folders with known contents, made without running a method."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from polarcore.analysis.traces import MEASURES, VARIABLES, Traces
from polarcore.media.pixels import PixelFormat, to_output_planes
from polarcore.media.writer import VideoWriter
from polarcore.store import layout
from polarcore.store.store import STORE_NAME, Store

WIDTH, HEIGHT = 192, 96
BITS = 8
_LEVELS = {
    "eye_confidence": 0.8,
    "flicker": 1,
    "exposure": 1,
    "scale_r": 1,
    "scale_g": 1,
    "scale_b": 1,
    "disparity_x": 9,
}


def traces(frames: int = 200, label: str = "temporal") -> Traces:
    """Quiet traces with a little noise, for a test to disturb."""
    random = np.random.default_rng(0)
    values = {name: _LEVELS.get(name, 0.05) + random.normal(0, 0.003, (frames, 2)) for name in VARIABLES}
    values |= {"strength": np.ones((frames, 2)), "status": np.zeros((frames, 2))}
    values["flicker"][0] = np.nan
    return Traces(label, np.arange(frames) / 30, {name: own.astype(np.float32) for name, own in values.items()})


def layers(store, label, frame, eye):
    colour = np.full((20, 24, 3), 0.3, np.float32)
    fields = {"disparity": colour[..., :2], "confidence": colour[..., 0], "unobserved": colour[..., 0] > 1}
    return dict.fromkeys(("composite", "reflection", "warped", "scale", "eye"), colour) | fields


def store(folder: Path, *results: Traces, name=None, tags=None, dropped=(), videos=False) -> Store:
    """A session whose right camera lacks the `dropped` frames. With `videos`, frames show their number in stripes."""
    made, count = Store(folder / STORE_NAME), len(results[0].time)
    made.set_attrs(name=name or folder.name, tags=tags or {}, session={"file": str(folder / "session.yaml")})
    present = np.column_stack([np.ones(count, bool), ~np.isin(np.arange(count), dropped)])
    made.create(layout.PAIRS, {"frame": count})
    made.write(layout.PAIRS, 0, time=results[0].time, source_index=np.where(present, present.cumsum(0) - 1, -1))
    for view in (0, 1):
        rows = np.flatnonzero(present[:, view])
        _write_view(made, view, rows, videos)
        for result in results if videos else ():
            with VideoWriter(folder / result.label / f"{layout.VIEWS[view]}.mp4", WIDTH, HEIGHT, 30) as writer:
                for row in rows:
                    writer.write_rgb(_numbered(row), row / 30)
    for result in results:
        _write_result(made, result)
    return made


def read_number(zoomed: np.ndarray) -> int:
    """The frame number in a grey picture of the player's box, in which the stripes span 1/1.3 of the width."""
    across = (0.5 + ((np.arange(BITS) + 0.5) / BITS - 0.5) / 1.3) * zoomed.shape[1]
    return int((zoomed[len(zoomed) // 2, across.astype(int)] > 128) @ 2 ** np.arange(BITS))


def _left_edge(rows):
    return 30 + np.asarray(rows) // 2 % 40


def _numbered(row: int) -> np.ndarray:
    picture = np.full((HEIGHT, WIDTH, 3), 100, np.uint8)
    picture[34:62, _left_edge(row) :][:, :80] = (row >> np.arange(BITS) & 1).repeat(10)[:, None] * 255
    return picture


def _write_view(made: Store, view: int, rows: np.ndarray, videos: bool) -> None:
    group, sizes = layout.source(view), {"source_frame": len(rows)}
    made.create(layout.track(view), sizes)
    outline = np.resize([[0, 34], [80, 62]], (2, 32, 2)) + np.multiply.outer(_left_edge(rows), [1, 0])[:, None, None]
    made.write(layout.track(view), 0, outline=outline)
    made.create(
        group, sizes | {"y": HEIGHT - 8, "x": WIDTH - 8, "chroma_y": HEIGHT // 2 - 4, "chroma_x": WIDTH // 2 - 4}
    )
    made.set_attrs(group, width=WIDTH, height=HEIGHT, fps=30, format=asdict(PixelFormat()))
    made.write(group, 0, timestamp=5 + rows / 30, origin=np.full((len(rows), 2), 8))
    if videos:
        planes = zip(*(to_output_planes(_numbered(row)[8:, 8:]) for row in rows), strict=True)
        made.write(group, 0, **{f"plane_{index}": plane for index, plane in enumerate(planes)})


def _write_result(made: Store, result: Traces) -> None:
    count, group, measures = len(result.time), layout.result(result.label), layout.measures(result.label)
    made.create(group, {"frame": count, "y": 4, "x": 8})
    made.set_attrs(group, method="temporal", settings={"crf": 16}, t_b=np.eye(3) / 2, t_g=None)
    made.write(
        group, 0, patch=np.full((count, 2, 4, 8, 4), 128), **{name: result.values[name] for name in layout.TRACES}
    )
    made.create(measures, {"frame": count})
    made.write(measures, 0, **{name: result.values[name] for name in MEASURES})
