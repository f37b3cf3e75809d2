"""From a decoded frame's tags to a PixelFormat and upright planes. Codes are those of ITU-T H.273."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import Interpolation

from polarcore.errors import InputError
from polarcore.media.gamut import CONVERTIBLE
from polarcore.media.pixels import PixelFormat, Planes
from polarcore.model.colour import HDR

TRANSFER_CODES = {"srgb": 13, "bt709": 1, "gamma22": 4, "gamma28": 5, "linear": 8, "pq": 16, "hlg": 18}
TRANSFERS = {code: name for name, code in TRANSFER_CODES.items()} | dict.fromkeys((6, 7, 11, 12, 14, 15), "bt709")
_FROM_LOG = "setparams=colorspace=bt709:color_primaries=bt709,zscale=transfer=bt709"  # zscale needs every tag
_REFUSED_TRANSFERS = {
    9: ("log100", _FROM_LOG),
    10: ("log316", _FROM_LOG),
    17: ("ST 428", "eq=gamma=2.2/2.6,setparams=color_trc=bt470m"),
}
_UNTAGGED = (0, 2, 3)
_STRETCH = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.BITEXACT
_MATRICES = {1: "bt709", 4: "bt601", 5: "bt601", 6: "bt601", 7: "bt709", 9: "bt2020"}
_SITINGS = {2: (0.5, 0.5), 3: (0.0, 0.0), 4: (0.5, 0.0), 5: (0.0, 1.0), 6: (0.5, 1.0)}
_USABLE_AS_IS = re.compile(r"(yuv[aj]?4(20|22|40|44)p|gbra?p)(\d+le)?")


@dataclass(frozen=True)
class ColourOverride:
    """What the user says of a video's colour, which goes before its tags."""

    matrix: str | None = None
    range: str | None = None
    transfer: str | None = None


def conversion(path: Path, filters: str | None = None) -> str:
    """The end of a refusal: a command that writes a readable copy. FFmpeg applies the display tags by itself."""
    source = path.absolute()
    command = ["ffmpeg", "-i", source, *(("-vf", filters) if filters else ()), "-c:v", "libx264", "-crf", "10"]
    copy = source.with_name(f"{source.stem}-converted.mp4")
    return f"convert it, and name the copy in the session file: {shlex.join(map(str, [*command, copy]))}"


def check_supported(path: Path, frame: av.VideoFrame, colour: ColourOverride) -> None:
    """Refuse, by name, footage that would otherwise be misread."""
    causes: dict[str, str] = {}  # each with the filter that ends it
    if frame.interlaced_frame:
        causes["interlaced footage"] = "bwdif=mode=send_frame"
    if _is_mirrored(frame):
        causes["video tagged as mirrored"] = ""
    elif frame.rotation % 90:
        causes[f"rotation by {frame.rotation} degrees, not by quarter turns,"] = ""
    if frame.color_trc in _REFUSED_TRANSFERS and not colour.transfer:
        name, filters = _REFUSED_TRANSFERS[frame.color_trc]
        causes[f"the {name} transfer curve"] = filters
    if not (frame.format.is_rgb or colour.matrix or frame.colorspace in (*_MATRICES, *_UNTAGGED)):
        causes[f"its colour matrix (code {frame.colorspace})"] = "zscale=matrix=bt709"
    if _transfer(frame, colour) in HDR and frame.color_primaries not in (*CONVERTIBLE, *_UNTAGGED):
        causes[f"HDR with the primaries of code {frame.color_primaries}"] = "zscale=primaries=bt2020"
    if causes:
        remedy = conversion(path, ",".join(filter(None, causes.values())))
        raise InputError(path, f"{' and '.join(causes)} {'is' if len(causes) == 1 else 'are'} not supported; {remedy}")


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


def pixel_format(frame: av.VideoFrame, colour: ColourOverride) -> PixelFormat:
    """The format of `upright_planes`."""
    layout = planar(frame).format
    depth, transfer = layout.components[0].bits, _transfer(frame, colour)
    primaries = frame.color_primaries if frame.color_primaries not in _UNTAGGED else 9 if transfer in HDR else 1
    if layout.is_rgb:
        return replace(PixelFormat.rgb(depth, transfer), primaries=primaries)
    sx, sy = 4 // layout.chroma_width(4), 4 // layout.chroma_height(4)
    x, y = _SITINGS.get(frame.chroma_location, (0.0, 0.5))
    x, y = x * (sx - 1), y * (sy - 1)
    for _ in range(quarter_turns(frame)):
        sx, sy, x, y = sy, sx, y, sx - 1 - x
    is_full = frame.color_range == 2 or layout.name.startswith("yuvj")
    matrix = colour.matrix or _MATRICES.get(frame.colorspace) or _likely_matrix(frame, primaries)
    return PixelFormat(
        depth, (sx, sy), matrix, colour.range == "full" if colour.range else is_full, transfer, (x, y), primaries
    )


def _transfer(frame: av.VideoFrame, colour: ColourOverride) -> str:
    return colour.transfer or TRANSFERS.get(frame.color_trc, "srgb")


def _likely_matrix(frame: av.VideoFrame, primaries: int) -> str:
    """What players take an untagged matrix for: that of the primaries, or else the one usual at this size."""
    if primaries == 9:
        return "bt2020"
    return "bt709" if frame.width >= 1280 or frame.height > 576 else "bt601"


def colour_notes(frame: av.VideoFrame, format: PixelFormat, colour: ColourOverride) -> Iterator[str]:
    if format.matrix != "rgb" and frame.colorspace in _UNTAGGED and not colour.matrix:
        yield f"its matrix is untagged, so {format.matrix} is assumed, as players do (`colour:` overrides this)"
    if colour != ColourOverride():
        yield "read as `colour:` says"


def square_size(width: int, height: int, aspect: float) -> tuple[int, int]:
    """The size at which pixels of this width over height become square. Nothing shrinks, so no detail is lost."""
    if abs(aspect - 1) < 0.004:  # what scaling to an even size leaves behind
        return width, height
    return (2 * round(width * aspect / 2), height) if aspect > 1 else (width, 2 * round(height / aspect / 2))


def upright_planes(frame: av.VideoFrame, turns: int, size: tuple[int, int]) -> Planes:
    """Arrays on the decoder's own memory, which later frames are predicted from, so they are read-only."""
    frame = planar(frame)
    width, height = size[::-1] if turns % 2 else size
    if (width, height) != (frame.width, frame.height):
        frame = frame.reformat(width, height, interpolation=_STRETCH, threads=1)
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
