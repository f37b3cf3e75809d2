"""How close a pair of enhanced videos comes to a simulated session's truth. All measures are on 8-bit code values."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np

from polarcore.errors import InputError
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import View, open_view
from polarcore.session.schema import SIDES
from polarcore.simulate.geometry import Box
from polarcore.simulate.sensor import LIGHT_OF_BYTE, light_to_srgb

MARGIN = 16
INSET, OUTSET = 3, 4  # the seam's reach to each side of a lens's edge, in pixels
LOST_BELOW = 20  # dB
DETAIL_INSET = 6
WHOLE_FRAME_EVERY = 20
Tally = dict[str, list[float]]


def score(session: Path, result: Path) -> dict[str, float]:
    """Score `result`'s left.mp4 and right.mp4. Frames with no partner, or with a lens out of sight, are left out."""
    truth = read_truth(session)
    tally: Tally = defaultdict(list)
    for view, side in enumerate(SIDES):
        videos = [open_view(folder / f"{side}.mp4") for folder in (session, session / "truth", result)]
        _check_alike(videos, len(truth["outlines"]))
        _tally_view(tally, truth, view, videos)
    if not tally["eye"]:
        raise InputError(session, "no frame shows both lenses to both cameras, so there is nothing to score")
    ratios = {part: _decibels(np.mean(tally[part])) for part in ("eye", "blocked", "seam", "around", "frame")}
    return ratios | {
        "worst": _decibels(max(tally["eye"])),
        "ssim": round(float(np.mean(tally["ssim"])), 4),
        "flicker": round(float(np.sqrt(np.mean(tally["flicker"] or [0]))), 3),
        "lost": round(float(np.mean([_decibels(error) < LOST_BELOW for error in tally["eye"] + tally["blocked"]])), 3),
        "detail": round(sum(tally["detail kept"]) / max(sum(tally["detail"]), 1e-9), 3),
        "colour": round(float(np.sqrt(np.mean(tally["colour"]))), 2),
    }


def scorable(truth: dict[str, np.ndarray]) -> np.ndarray:
    """Which (frame, view) count. A truth that says nothing of partners or visibility has them everywhere."""
    if "partner" not in truth:
        return np.ones(truth["outlines"].shape[:2], bool)
    partner, visible = truth["partner"], truth["visible"].min(-1)
    return (partner >= 0) & visible & visible[partner, [1, 0]]


def read_truth(session: Path) -> dict[str, np.ndarray]:
    path = session / "truth" / "lenses.npz"
    if not path.is_file():
        raise InputError(session, "has no truth/lenses.npz; only a simulated session's folder can be scored")
    try:
        with np.load(path) as archive:
            truth = dict(archive)
    except (ValueError, EOFError, BadZipFile) as error:
        raise InputError(path, "is damaged; simulate the session again") from error
    if missing := {"outlines", "see_through", "t_g"} - truth.keys():
        raise InputError(path, f"lacks {', '.join(sorted(missing))}")
    return truth


def _check_alike(videos: list[View], frames: int) -> None:
    due = f"{frames} frames of {videos[0].width}x{videos[0].height}"
    for video in videos:
        if (held := f"{len(video.timestamps)} frames of {video.width}x{video.height}") != due:
            raise InputError(video.path, f"has {held}, but the session's truth has {due}")


def _images(video: View) -> Iterator[np.ndarray]:
    frames = video.frames()
    for index in range(len(video.timestamps)):
        if (frame := next(frames, None)) is None or frame.index != index:
            raise InputError(video.path, f"frame {index} is damaged")
        yield to_rgb8(frame.planes, video.format)


def _tally_view(tally: Tally, truth: dict[str, np.ndarray], view: int, videos: list[View]) -> None:
    outlines, counted = truth["outlines"][:, view], scorable(truth)[:, view]
    if not counted.any():
        return
    corners = np.floor([outlines[counted].min((0, 1, 2)) - MARGIN, outlines[counted].max((0, 1, 2)) + MARGIN - 1])
    window = Box.around(corners, 0, Box(0, 0, videos[0].width, videos[0].height))
    outlines = (outlines - window[:2]).astype(np.float32)
    steadiness = [_Steadiness(outline, window) for outline in outlines[counted.argmax()]]
    for index, (source, wanted, image) in enumerate(zip(*map(_images, videos), strict=True)):
        if index % WHOLE_FRAME_EVERY == 0:
            tally["frame"].append(_error_elsewhere(source, image, truth["t_g"], outlines[index] + window[:2], window))
        if counted[index]:
            wanted, image = window.of(wanted).astype(np.float32), window.of(image).astype(np.float32)
            _tally_regions(tally, image, wanted, outlines[index], truth["see_through"][view])
            for lens, outline in zip(steadiness, outlines[index], strict=True):
                tally["flicker"] += lens.change(index, image - wanted, outline)


def _tally_regions(tally: Tally, image: np.ndarray, wanted: np.ndarray, outlines: np.ndarray, clear: int) -> None:
    squared = np.square(image - wanted).mean(-1)
    cores, hulls = zip(*(_core_and_hull(outline, squared.shape) for outline in outlines), strict=True)
    tally["eye"].append(squared[cores[clear]].mean())
    tally["blocked"].append(squared[cores[1 - clear]].mean())
    tally["seam"] += [squared[hull & ~core].mean() for core, hull in zip(cores, hulls, strict=True)]
    tally["around"].append(squared[~(hulls[0] | hulls[1])].mean())
    near = Box.around(outlines[clear], 4, Box(0, 0, *squared.shape[::-1]))
    tally["ssim"].append(_similarity(near.of(image), near.of(wanted))[near.of(cores[clear])].mean())
    tally["colour"].append(np.square(_chroma(image) - _chroma(wanted)).sum(-1)[cores[clear]].mean())
    middle = _core_and_hull(outlines[clear], squared.shape, DETAIL_INSET)[0]
    found, due = _fine_contrast(image)[middle], _fine_contrast(wanted)[middle]
    tally["detail kept"].append(float(found @ due))
    tally["detail"].append(float(due @ due))


def _chroma(image: np.ndarray) -> np.ndarray:
    """CIE a* and b*, with the grain blurred off."""
    return cv2.cvtColor(cv2.GaussianBlur(image / 255, (0, 0), 1.5), cv2.COLOR_RGB2Lab)[..., 1:]


def _fine_contrast(image: np.ndarray) -> np.ndarray:
    """The band of lashes, lids and the iris's edge: about 1 to 3 pixels."""
    sharp, soft = (cv2.GaussianBlur(image.mean(-1), (0, 0), sigma) for sigma in (0.7, 1.5))
    return sharp - soft


class _Steadiness:
    """Follows one lens's error from frame to frame, with the lens held where it first was and the grain blurred off."""

    def __init__(self, home: np.ndarray, window: Box) -> None:
        self.box = Box.around(home, 8, window.shifted(window))
        self.home = home - np.array(self.box[:2], np.float32)
        self.core = self.box.of(_core_and_hull(home, window.size[::-1])[0])
        self.previous: dict[int, np.ndarray] = {}

    def change(self, index: int, error: np.ndarray, outline: np.ndarray) -> list[float]:
        """The mean squared change since the frame before, if that one was scored."""
        held = cv2.warpPerspective(error, cv2.findHomography(outline, self.home)[0], self.box.size)
        held[~self.core] = 0
        before, now = self.previous.get(index - 1), cv2.GaussianBlur(held, (0, 0), 1.5)[self.core]
        self.previous = {index: now}
        return [] if before is None else [float(np.square(now - before).mean())]


def _core_and_hull(outline: np.ndarray, shape: tuple[int, ...], inset: int = INSET) -> tuple[np.ndarray, np.ndarray]:
    lens = cv2.fillPoly(np.zeros(shape, np.uint8), [np.rint(16 * outline).astype(np.int32)], 1, shift=4)
    inward, outward = (cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * r + 1, 2 * r + 1)) for r in (inset, OUTSET))
    return cv2.erode(lens, inward) > 0, cv2.dilate(lens, outward) > 0


def _error_elsewhere(
    source: np.ndarray, image: np.ndarray, t_g: np.ndarray, outlines: np.ndarray, window: Box
) -> float:
    """Away from the glasses, only the camera's filter is to be undone."""
    error = image - 255 * light_to_srgb(cv2.transform(LIGHT_OF_BYTE[source], np.linalg.inv(t_g)))
    for box in (window, Box.around(outlines, OUTSET, Box(0, 0, *image.shape[1::-1]))):
        box.of(error)[:] = 0
    return float(np.square(error).mean())


def _similarity(image: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """SSIM of the grey images at each pixel (Wang et al. 2004, with their window and constants)."""
    x, y = image.mean(-1, dtype=float), wanted.mean(-1, dtype=float)
    mean_x, mean_y, power, product = (cv2.GaussianBlur(term, (11, 11), 1.5) for term in (x, y, x * x + y * y, x * y))
    mean_power, mean_product = mean_x**2 + mean_y**2, mean_x * mean_y
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    return (2 * mean_product + c1) / (mean_power + c1) * (2 * (product - mean_product) + c2) / (power - mean_power + c2)


def _decibels(mean_square: float | np.floating) -> float:
    return round(float(20 * np.log10(255) - 10 * np.log10(max(float(mean_square), 1e-9))), 2)
