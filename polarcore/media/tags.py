"""From a decoded frame's tags to a PixelFormat and upright planes. Codes are those of ITU-T H.273."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import numpy as np

from polarcore.errors import InputError
from polarcore.media.pixels import PixelFormat, Planes

TRANSFER_CODES = {"srgb": 13, "bt709": 1, "gamma22": 4, "gamma28": 5, "linear": 8}
_TRANSFERS = {code: name for name, code in TRANSFER_CODES.items()} | dict.fromkeys((6, 7, 11, 12, 14, 15), "bt709")
_REFUSED_TRANSFERS = {16: "HDR (PQ)", 18: "HDR (HLG)", 9: "logarithmic", 10: "logarithmic", 17: "cinema (ST 428)"}
_MATRICES = {0: "bt709", 1: "bt709", 2: "bt709", 4: "bt601", 5: "bt601", 6: "bt601", 7: "bt709", 9: "bt2020"}
_SITINGS = {2: (0.5, 0.5), 3: (0.0, 0.0), 4: (0.5, 0.0), 5: (0.0, 1.0), 6: (0.5, 1.0)}
_USABLE_AS_IS = re.compile(r"(yuv[aj]?4(20|22|40|44)p|gbra?p)(\d+le)?")


def check_supported(path: Path, frame: av.VideoFrame) -> None:
    """Refuse, by name, footage that would otherwise be misread."""
    causes = []
    if kind := _REFUSED_TRANSFERS.get(frame.color_trc):
        causes.append(f"{kind} footage is not supported; record in standard dynamic range")
    if frame.interlaced_frame:
        causes.append("interlaced footage is not supported; record progressive, or deinterlace (ffmpeg -vf bwdif)")
    if _is_mirrored(frame):
        causes.append("it is tagged as mirrored, which is not supported; turn mirroring off, or encode it again")
    elif frame.rotation % 90:
        causes.append(f"it is tagged as rotated by {frame.rotation} degrees; only quarter turns are supported")
    if not frame.format.is_rgb and frame.colorspace not in _MATRICES:
        causes.append(f"its colour matrix (code {frame.colorspace}) is not supported; use BT.709 or BT.601")
    if causes:
        raise InputError(path, *causes)


def _is_mirrored(frame: av.VideoFrame) -> bool:
    display = frame.side_data.get("DISPLAYMATRIX")
    return display is not None and np.linalg.det(np.frombuffer(bytes(display), np.int32).reshape(3, 3)[:2, :2]) < 0


def quarter_turns(frame: av.VideoFrame) -> int:
    """Anticlockwise turns that set the picture upright."""
    return frame.rotation // 90 % 4


def planar(frame: av.VideoFrame) -> av.VideoFrame:
    """The frame itself when it has three planes; packed and other layouts are spread out, losing nothing."""
    layout = frame.format
    if _USABLE_AS_IS.fullmatch(layout.name):
        return frame
    is_yuv = len(layout.components) >= 3 and not layout.is_rgb
    name = "yuv444p" if is_yuv else "gbrp"
    return frame.reformat(format=name + "16le" if layout.components[0].bits > 8 else name)


def pixel_format(frame: av.VideoFrame) -> PixelFormat:
    """The format of `upright_planes`. An untagged curve is sRGB and an untagged matrix BT.709."""
    layout = planar(frame).format
    depth, transfer = layout.components[0].bits, _TRANSFERS.get(frame.color_trc, "srgb")
    primaries = 1 if frame.color_primaries in (0, 2, 3) else frame.color_primaries
    if layout.is_rgb:
        return replace(PixelFormat.rgb(depth, transfer), primaries=primaries)
    sx, sy = 4 // layout.chroma_width(4), 4 // layout.chroma_height(4)
    x, y = _SITINGS.get(frame.chroma_location, (0.0, 0.5))
    x, y = x * (sx - 1), y * (sy - 1)
    for _ in range(quarter_turns(frame)):
        sx, sy, x, y = sy, sx, y, sx - 1 - x
    full_range = frame.color_range == 2 or layout.name.startswith("yuvj")
    return PixelFormat(depth, (sx, sy), _MATRICES[frame.colorspace], full_range, transfer, (x, y), primaries)


def upright_planes(frame: av.VideoFrame, turns: int) -> Planes:
    """Arrays on the decoder's own memory, which later frames are predicted from, so they are read-only."""
    frame = planar(frame)
    dtype = np.uint8 if frame.format.components[0].bits <= 8 else np.uint16
    planes = [as_array(plane, dtype) for plane in frame.planes[:3]]
    for plane in planes:
        plane.flags.writeable = False
    if frame.format.is_rgb:
        planes = [planes[2], planes[0], planes[1]]
    return tuple(np.ascontiguousarray(np.rot90(plane, turns)) if turns else plane for plane in planes)


def as_array(plane: Any, dtype: type) -> np.ndarray:
    """A frame's plane, without a copy."""
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width]
