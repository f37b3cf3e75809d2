"""The one table of what a store holds: groups, variables, dimensions, types and units."""

from dataclasses import dataclass

FORMAT_VERSION = 2

BLOCK = 128
"""Frames in a file of most arrays. Blocks of work begin on multiples of it, so that each owns whole files."""

PICTURE_CHUNK = 8
"""Frames in a chunk of pictures, of which a file holds several: short, so that reading one frame is cheap."""

WHOLE = 1 << 20
"""As a chunk's length: all frames."""

PLANES = ("plane_0", "plane_1", "plane_2")
PAINTED = ("patch", "patch_origin", "outline", "strength")

VIEWS = ("left", "right")

LABEL_FILES = (
    *("left.mp4", "right.mp4", "side-by-side.mp4", "anaglyph.mp4", "left.png", "right.png"),
    *("traces.csv", "events.csv"),
)
"""All that a label's folder may hold of ours."""

FIXED_SIZES = {
    "view": 2,
    "eye": 2,
    "xy": 2,
    "point": 32,
    "channel": 3,
    "rgba": 4,
    "thumbnail_y": 18,
    "thumbnail_x": 32,
}

ROOT = ""
PAIRS = "pairs"
RESULTS = "results"
MEASURES = "measures"


def source(view: int) -> str:
    """The group with a view's stored footage."""
    return VIEWS[view]


def track(view: int) -> str:
    """The group with a view's lens outlines."""
    return f"{VIEWS[view]}_track"


def result(label: str) -> str:
    """The group with one method's results."""
    return f"{RESULTS}/{label}"


def measures(label: str) -> str:
    """The group with the quality measures of one method's results."""
    return f"{MEASURES}/{label}"


@dataclass(frozen=True)
class Variable:
    """An array whose first dimension is time. `axes` names the others, separated by spaces."""

    axes: str
    dtype: str
    units: str
    description: str
    chunk: int = BLOCK


def _trace(units: str, description: str, chunk: int = WHOLE) -> Variable:
    return Variable("eye", "float32", units, description, chunk)


def _measure(units: str, description: str) -> Variable:
    return _trace(units, description, 2 * BLOCK)


_SOURCE = {
    "timestamp": Variable("", "float64", "s", "Time of the frame in its file"),
    "decoded": Variable("", "bool", "1", "False where the frame is damaged or was not read"),
    "centre": Variable("xy", "float32", "pixel", "Coarse position of the glasses; NaN if absent"),
    "axis": Variable("xy", "float32", "pixel", "From the centre to the far end of lens 1, coarsely"),
    "upright": Variable("xy", "float32", "pixel", "The same length down the glasses, as it appears"),
    "thumbnail": Variable("thumbnail_y thumbnail_x", "uint8", "code", "Luma of the whole frame, for pairing"),
    "origin": Variable("xy", "int32", "pixel", "Top left corner of the window in the frame"),
    "plane_0": Variable("y x", "uint8", "code", "The window's Y (or R) plane, as decoded", PICTURE_CHUNK),
    "plane_1": Variable("chroma_y chroma_x", "uint8", "code", "The window's U (or G) plane", PICTURE_CHUNK),
    "plane_2": Variable("chroma_y chroma_x", "uint8", "code", "The window's V (or B) plane", PICTURE_CHUNK),
}

_TRACK = {
    "outline": Variable("eye point xy", "float32", "pixel", "Edge of the glass in the frame; NaN if not found"),
    "confidence": Variable("eye", "float32", "1", "Confidence in the outline, 0 to 1"),
    "status": Variable("eye", "uint8", "1", "0 usable, 1 not found, 2 covered, 3 turned away or leaving the window"),
}

_PAIRS = {
    "time": Variable("", "float64", "s", "Time on the common clock", WHOLE),
    "source_index": Variable("view", "int32", "1", "Each view's source frame; -1 where it has none", WHOLE),
    "source_time": Variable("view", "float64", "s", "Each source frame's time on the common clock; NaN if none", WHOLE),
}

TRACES = {
    "scale_r": _trace("1", "Scale between the two views' reflections, red, as used"),
    "scale_g": _trace("1", "Scale between the two views' reflections, green, as used"),
    "scale_b": _trace("1", "Scale between the two views' reflections, blue, as used"),
    "scale_spread": _trace("1", "Spread of the scale over the lens"),
    "disparity_x": _trace("pixel", "Horizontal disparity of the reflection, as used"),
    "disparity_y": _trace("pixel", "Vertical disparity of the reflection, as used"),
    "disparity_spread": _trace("pixel", "Spread of the disparity over the lens"),
    "scale_r_measured": _trace("1", "Red scale from this frame alone"),
    "scale_g_measured": _trace("1", "Green scale from this frame alone"),
    "scale_b_measured": _trace("1", "Blue scale from this frame alone"),
    "disparity_x_measured": _trace("pixel", "Horizontal disparity from this frame alone"),
    "disparity_y_measured": _trace("pixel", "Vertical disparity from this frame alone"),
    "exposure": _trace("1", "Ratio of the two cameras' exposures"),
    "observed": _trace("1", "Share of the reflection that the other view observes"),
    "clipped": _trace("1", "Share of the lens that is clipped"),
    "iterations": _trace("1", "Iterations of the solver"),
    "residual": _trace("1", "Residual of the model's fit"),
    "residual_reflection": _trace("1", "Share of the reflection's structure left in the result"),
    "tracking_confidence": _trace("1", "Confidence in the outlines, 0 to 1"),
    "strength": _trace("1", "Fade of the enhancement, 0 (not enhanced) to 1", BLOCK),
    "status": _trace("1", "The tracker's status, or 4 where the frame has no partner"),
    "bridged": _trace("1", "1 where the parameters were carried over from other frames"),
    "seconds": _trace("s", "Processor time of the inference"),
}

_RESULT = {
    "patch": Variable("view y x rgba", "uint8", "code", "Delivered picture around the glasses", PICTURE_CHUNK),
    "patch_origin": Variable("view xy", "int32", "pixel", "Top left corner of the patch in the frame"),
    "outline": Variable("view eye point xy", "float32", "pixel", "Edge of the glass, as used; NaN if none"),
    "recovered": Variable("eye v u channel", "float16", "1", "The eye, in linear light as recorded", PICTURE_CHUNK),
    "exposure_ratio": Variable("eye channel", "float32", "1", "The clear view's sensitivity over the blocked view's"),
    "confidence": Variable("eye v u", "uint8", "1/255", "Confidence in the recovered eye", PICTURE_CHUNK),
    "unobserved": Variable("eye v u", "bool", "1", "Where the other view misses the reflection", PICTURE_CHUNK),
    "scale_field": Variable("eye node_v node_u channel", "float32", "1", "Scale over the lens"),
    "disparity_field": Variable("eye node_v node_u xy", "float32", "pixel", "Disparity over the lens"),
    **TRACES,
}

PICTURE_MEASURES = {
    "glare": _measure("grey level", "The eye's brightness times the reflection's share of the light in the lens"),
    "ghost": _measure("grey level", "Fine pattern of the reflection that is left in the result"),
    "smear": _measure("grey level", "Detail of the recorded eye that the result lacks; negative if it adds some"),
    "stain": _measure("grey level", "Spread over the lens of colour that is not the skin's"),
    "colour_cast": _measure("grey level", "Mean over the lens of colour that is not the skin's"),
    "rim_step": _measure("grey level", "By how much the lens is brighter than the cheek across the rim"),
}

_MEASURES = {
    "flicker": _measure("grey level", "Change inside the lens since the frame before, beyond that of the nearby face"),
    "lens_change": _measure("grey level", "Motion-compensated change inside the lens, blinks and noise included"),
    "face_change": _measure("grey level", "Motion-compensated change of the nearby face"),
    "tracking_slip": _measure("pixel", "By how much the outline's motion since the frame before missed the rim's"),
    "eye_confidence": _measure("1", "Mean confidence in the recovered eye over the glass, 0 to 1"),
    **PICTURE_MEASURES,
}

_TABLES = {
    **{source(view): ("source_frame", _SOURCE) for view in (0, 1)},
    **{track(view): ("source_frame", _TRACK) for view in (0, 1)},
    PAIRS: ("frame", _PAIRS),
    RESULTS: ("frame", _RESULT),
    MEASURES: ("frame", _MEASURES),
}


def variables(group: str) -> dict[str, Variable]:
    """Everything that a group may hold."""
    return _TABLES[group.partition("/")[0]][1]


def variable(group: str, name: str) -> Variable:
    """A name that the table lacks is a trace of a user's method."""
    return variables(group).get(name) or _trace("1", f"The method's own trace {name}")


def dimensions(group: str, name: str) -> tuple[str, ...]:
    """The names of a variable's dimensions, time first."""
    return (_TABLES[group.partition("/")[0]][0], *variable(group, name).axes.split())


def taken_names() -> set[str]:
    """What a method's own trace cannot be called, since it shares a dataset and tables with these."""
    tables = [(group, name) for group in (PAIRS, RESULTS, MEASURES) for name in variables(group)]
    names = {one for group, name in tables for one in (name, *dimensions(group, name))}
    return names | {"lens", "session", "label", "left_frame", "right_frame"}
