"""A session's report: the page, and the summary that the index reads."""

import json
import math
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from polarcore.analysis import folder as names
from polarcore.analysis.jitter import jitter
from polarcore.analysis.page_data import page_data
from polarcore.analysis.pages import render_page
from polarcore.analysis.panels import label_colour
from polarcore.analysis.pictures import LayerSource, thumbnail, worst_frames
from polarcore.analysis.scores import known_scores
from polarcore.analysis.summary import Summary, summarise
from polarcore.analysis.traces import EYES, SIGNALS, VARIABLES, Traces, read_traces
from polarcore.analysis.verdict import precedence
from polarcore.files import write_text
from polarcore.store import layout
from polarcore.store.store import Store

EVENTS_LISTED = 100  # per label; events.csv has them all


def write_report(store: Store, layers_of: LayerSource) -> None:
    """Write the page beside the store, for all its labels."""
    context = report_context(store, layers_of)
    write_text(store.path.with_name(names.PAGE), render_report(context))
    summary = {name: context["session"][name] for name in ("frames", "warnings", "tags")}
    summary["labels"] = {label["name"]: _figures(store, label) for label in context["labels"]}
    write_text(store.path.parent / names.SUMMARY, json.dumps(summary))


def report_context(store: Store, layers_of: LayerSource) -> dict[str, Any]:
    """What the page shows. The label that the session is judged by comes first."""
    results = [read_traces(store, label) for label in store.labels()]
    others = store.attrs().get("survey", {}).get("other_wearers", 0)
    labels = [_label(store, traces, summarise(traces, others), layers_of) for traces in results]
    lead = min(labels, key=lambda label: precedence(label["name"], label["summary"].judgement.concern))
    frame, eye = lead["summary"].worst or (0, 0)
    return {
        "session": _session(store, results[0]),
        "labels": sorted(labels, key=lambda label: label is not lead),
        "scores": known_scores(store),
        "data": page_data(store, results) | {"opening": {"frame": frame, "eye": eye}},
    }


def render_report(context: dict[str, Any], bundled: Sequence[tuple[str | None, int, str]] = ()) -> str:
    """The page. `bundled` puts clips inside it, as (label or None for the source, view, base64)."""
    if bundled:
        sources = {view: Path(path).name for view, path in context["session"]["files"].items()}
        context = context | {"session": context["session"] | {"files": sources}}
    plotly = Markup((files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"))
    constants = {"eyes": EYES, "variables": VARIABLES, "source_clips": names.SOURCE_CLIPS, "plotly": plotly}
    return render_page(__package__, "report.html", bundled=bundled, **context, **constants)


def _session(store: Store, traces: Traces) -> dict[str, Any]:
    root = store.attrs()
    return {
        "name": root["name"],
        "tags": root.get("tags", {}),
        "frames": len(traces.time),
        "seconds": float(np.ptp(traces.time)) + (len(traces.time) > 1) / traces.rate,
        "footage": store.attrs(layout.source(0)),
        "files": {key: root["session"][key] for key in ("left", "right", "stereo") if root["session"].get(key)},
        "pairs": store.attrs(layout.PAIRS),
        "warnings": store.warnings(store.labels()),
    }


def _label(store: Store, traces: Traces, summary: Summary, layers_of: LayerSource) -> dict[str, Any]:
    return {
        "name": traces.label,
        "colour": label_colour(traces.label),
        "summary": summary,
        "events": summary.events[:EVENTS_LISTED],
        "worst": worst_frames(store, traces, summary, layers_of),
        "jitter": {name: jitter(traces.values[name]) for name in SIGNALS},
        "attrs": store.attrs(layout.result(traces.label)),
    }


def _figures(store: Store, label: dict[str, Any]) -> dict[str, Any]:
    summary: Summary = label["summary"]
    frame = summary.worst[0] if summary.worst else 0
    return {
        "verdict": summary.verdict,
        "concern": summary.judgement.concern,
        "estimated_error": _rounded(summary.judgement.error),
        "faults": ", ".join(fault.name for fault in summary.judgement.faults),
        "flicker": _rounded(summary.flicker),
        "peak_flicker": _rounded(summary.peak),
        "events": len(summary.events),
        "worst_frame": frame if summary.worst else None,
        "cause": summary.cause,
        "residual_reflection": _rounded(summary.residual_reflection),
        "not_enhanced": _rounded(summary.unenhanced),
        "processed": label["attrs"].get("provenance", {}).get("processed"),
        "thumbnail": thumbnail(store, summary.label, frame),
    }


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 3)
