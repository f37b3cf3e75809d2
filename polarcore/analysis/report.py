"""A session's report: the page, and the summary that the index reads."""

import json
import math
from importlib.resources import files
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
from polarcore.analysis.summary import VERDICTS, Summary, summarise
from polarcore.analysis.traces import EYES, SIGNALS, VARIABLES, Traces, read_traces
from polarcore.files import write_text
from polarcore.store import layout
from polarcore.store.store import Store

EVENTS_LISTED = 100  # per label; events.csv has them all


def write_report(store: Store, layers_of: LayerSource) -> None:
    """Write the page beside the store, for all its labels."""
    results = [read_traces(store, label) for label in store.labels()]
    summaries = [summarise(traces) for traces in results]
    lead = summaries.index(min(summaries, key=_precedence))
    labels: list[dict[str, Any]] = [
        _label(store, traces, summary, layers_of) | {"colour": label_colour(index)}
        for index, (traces, summary) in enumerate(zip(results, summaries, strict=True))
    ]
    session = _session(store, results[0])
    frame, eye = next(((worst.frame, worst.eye) for worst in labels[lead]["worst"]), (0, 0))
    page = render_page(
        __package__,
        "report.html",
        session=session,
        labels=[labels[lead], *labels[:lead], *labels[lead + 1 :]],
        scores=known_scores(store),
        eyes=EYES,
        variables=VARIABLES,
        source_clips=names.SOURCE_CLIPS,
        data=page_data(store, results) | {"opening": {"frame": frame, "eye": eye}},
        plotly=Markup((files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")),
    )
    write_text(store.path.with_name(names.PAGE), page)
    _write_summary(store, session, summaries[lead], summaries, frame)


def _precedence(summary: Summary) -> tuple[int, bool, float]:
    """A session went as well as its best result, so a baseline does not count against it. Ties go to the default."""
    return VERDICTS.index(summary.verdict), summary.label != "temporal", summary.concern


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
        "summary": summary,
        "events": summary.events[:EVENTS_LISTED],
        "worst": worst_frames(store, traces, summary, layers_of),
        "jitter": {name: jitter(traces.values[name]) for name in SIGNALS},
        "attrs": store.attrs(layout.result(traces.label)),
    }


def _write_summary(store: Store, session: dict[str, Any], lead: Summary, every: list[Summary], frame: int) -> None:
    summary = {
        "label": lead.label,
        "verdict": lead.verdict,
        "concern": lead.concern,
        "flicker": _rounded(lead.flicker),
        "peak_flicker": _rounded(lead.peak),
        "events": len(lead.events),
        "worst_frame": frame,
        "cause": lead.cause,
        "residual_reflection": _rounded(lead.residual_reflection),
        "not_enhanced": _rounded(lead.unenhanced),
        "frames": session["frames"],
        "warnings": session["warnings"],
        "tags": session["tags"],
        "others": {other.label: _rounded(other.flicker) for other in every if other is not lead},
        "thumbnail": thumbnail(store, lead.label, frame),
    }
    write_text(store.path.parent / names.SUMMARY, json.dumps(summary))


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 3)
