"""The numbers that the page's scripts draw, packed so that an hour of them stays small."""

import base64
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from polarcore.analysis.jitter import spectrum
from polarcore.analysis.panels import PANELS, label_colour, panels_for
from polarcore.analysis.player import SNAP, follow_glasses
from polarcore.analysis.traces import SIGNALS, Traces
from polarcore.store import layout
from polarcore.store.store import Store

PLOTTED = [name for panel in PANELS for name in (panel.trace, panel.measured) if name]
_HALF_MAX = float(np.finfo(np.float16).max)


def page_data(store: Store, results: list[Traces]) -> dict[str, Any]:
    present = store.read(layout.PAIRS, "source_index") >= 0
    return {
        "time": _pack_steps(results[0].time, 1e-4),
        "panels": [asdict(panel) for panel in panels_for(results)],
        "results": [_result(traces) for traces in results],
        "views": [_view(store, view, present[:, view]) for view in (0, 1)],
        "snap": SNAP,
    }


def _result(traces: Traces) -> dict[str, Any]:
    rate = traces.rate
    known = {name: traces.values[name] for name in (*PLOTTED, *traces.own) if np.isfinite(traces.values[name]).any()}
    return {
        "label": traces.label,
        "colour": label_colour(traces.label),
        "traces": {name: _pack(values.T.clip(-_HALF_MAX, _HALF_MAX).astype("<f2")) for name, values in known.items()},
        "spectra": {name: [axis.tolist() for axis in spectrum(traces.values[name], rate)] for name in SIGNALS},
    }


def _view(store: Store, view: int, present: np.ndarray) -> dict[str, Any]:
    framing = follow_glasses(store, view)
    return {
        "frames": _pack_steps(np.flatnonzero(present), 1),  # on the timeline, for each picture of this view's videos
        "times": _pack_steps(framing.times, 1e-4),
        "x": _pack_steps(framing.corners[:, 0], 0.25),
        "y": _pack_steps(framing.corners[:, 1], 0.25),
        "size": framing.size,
    }


def _pack_steps(values: np.ndarray, unit: float) -> dict[str, Any]:
    """A smooth series, as the differences between its multiples of `unit`."""
    return {"unit": unit, "steps": _pack(np.diff(np.round(values / unit), prepend=0).astype("<i4"))}


def _pack(values: np.ndarray) -> str:
    """Deflated, with all first bytes ahead of all second bytes, because the high ones hardly vary."""
    planes = np.ascontiguousarray(values).view(np.uint8).reshape(-1, values.itemsize).T
    return base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()
