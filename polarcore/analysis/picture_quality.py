"""What can be seen of a recovered eye's quality in one frame, with no reference and whatever the method.

The result is held against the skin beside the lens, and against what the two cameras recorded.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from polarcore.analysis.warping import lay_out_lens
from polarcore.store.layout import PICTURE_MEASURES

LENS_CELLS, MARGIN_CELLS = 56, 13
INSET = 3  # cells of glass that belong to the rim
SKIN = (7, 12)  # cells outside the glass, clear of a heavy frame
SECTORS = (45, 90, 135)  # degrees from the picture's x axis: the cheek. Elsewhere lie brows, hair and the nose's shade
BAND_EDGES = (0.7, 1.8, 5.0)  # Gaussian sigmas in cells. The finer band holds lashes and lids, the other the eye's form
MOST_DISPARITY = (8, 16)  # cells, down and across
CHANCE = 0.1  # the correlation that an eye and a reflection reach with nothing in common
GAMMA = 2.2
EVERY = 8  # frames. A picture's faults change slowly, and flicker watches every frame.


class PictureMeter:
    """Is shown a run of frames that begins with frame `first`, as a `FlickerMeter` is, and then gives their traces."""

    def __init__(self, outlines: np.ndarray, present: np.ndarray, see_through: Sequence[int], first: int) -> None:
        self._outlines, self._first = outlines, first
        self._clear_views = [list(see_through).index(eye) for eye in (0, 1)]
        self._usable = (np.isfinite(outlines).all((-2, -1)) & present[..., None]).all(1)
        self._lenses = {
            eye: LensPicture(outlines[self._usable[:, eye].argmax(), view, eye])
            for eye, view in enumerate(self._clear_views)
            if self._usable[:, eye].any()
        }
        self._traces = {name: np.full((len(outlines), 2), np.nan) for name in PICTURE_MEASURES}

    def add(self, frame: int, pictures: np.ndarray, sources: Sequence[np.ndarray]) -> None:
        for eye in np.flatnonzero(self._usable[frame]).tolist():
            lens, clear, outlines = self._lenses[eye], self._clear_views[eye], self._outlines[frame, :, eye]
            if (self._first + frame) % EVERY and frame and self._usable[frame - 1, eye]:
                found = {name: trace[frame - 1, eye] for name, trace in self._traces.items()}
            else:
                recorded = (lens.hold(sources[view], outlines[view]) for view in (clear, 1 - clear))
                found = lens.measure(lens.hold(pictures[clear], outlines[clear]), *recorded)
            for name, value in found.items():
                self._traces[name][frame, eye] = value

    def traces(self) -> dict[str, np.ndarray]:
        """(frame, eye); NaN where the lens is not to be judged in both views."""
        return self._traces


class LensPicture:
    """Measures one lens. `outline` is any typical (point, xy) of it."""

    def __init__(self, outline: np.ndarray) -> None:
        form, self._depth = lay_out_lens(outline, LENS_CELLS, MARGIN_CELLS)
        self._fit = np.linalg.pinv(np.column_stack([form, np.ones(len(form))]))
        self._glass = self._depth > INSET
        self._mask = self._glass.astype(np.float32)
        self._weights = {sigma: self._mask / (_blur(self._mask, sigma) + 1e-4) for sigma in BAND_EDGES}
        y, x = np.indices(self._depth.shape) - form.mean(0)[::-1, None, None]
        skin, edge = (-self._depth > SKIN[0]) & (-self._depth < SKIN[1]), self._glass & (self._depth < INSET + 5)
        sectors = [np.abs(np.degrees(np.arctan2(y, x)) - middle) < 20 for middle in SECTORS]
        self._sectors = [(np.flatnonzero(edge & own), np.flatnonzero(skin & own)) for own in sectors]

    def hold(self, picture: np.ndarray, outline: np.ndarray) -> np.ndarray:
        """The lens and its surroundings on the grid, from a uint8 picture with RGB first."""
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, self._depth.shape[::-1]
        return cv2.warpAffine(picture, (self._fit @ outline).T, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)[
            ..., :3
        ]

    def measure(self, eye: np.ndarray, composite: np.ndarray, reflection: np.ndarray) -> dict[str, float]:
        """The measures in grey levels, from three held pictures: the result, and the lens in both recordings."""
        if not all(len(cells) for sector in self._sectors for cells in sector):
            return {}
        return self._against_skin(eye.astype(np.float32)) | self._against_source(eye, composite, reflection)

    def _against_skin(self, eye: np.ndarray) -> dict[str, float]:
        inside, outside = np.array([[_median(eye, cells) for cells in sector] for sector in self._sectors]).swapaxes(
            0, 1
        )
        skin = np.median(outside, 0)
        hue = skin / (np.linalg.norm(skin) + 1e-6)
        sigma = BAND_EDGES[1]
        smooth = _blur(eye * self._mask[..., None], sigma)[self._glass] * self._weights[sigma][self._glass, None]
        unlike_skin = smooth - np.outer(smooth @ hue, hue)
        cast = unlike_skin.mean(0)
        step = float(np.median(inside - outside, 0).mean())
        return {"rim_step": step, "colour_cast": _rms(cast), "stain": _rms(unlike_skin - cast)}

    def _against_source(self, *pictures: np.ndarray) -> dict[str, float]:
        lights = [cv2.transform(cv2.LUT(np.ascontiguousarray(picture), _LIGHT), _MEAN) for picture in pictures]
        eye, composite, reflection = (light[self._glass] for light in lights)
        level = float(pictures[0][self._glass].mean())
        passed = max(np.median(composite) - np.median(reflection), 0.1 * composite.mean(), 1e-4)  # the eye's light
        own, seen, glare = (self._bands(light) for light in lights)
        glare = np.roll(glare, _disparity(seen.sum(0), glare.sum(0)), (1, 2))
        own, seen, glare = (bands[:, self._glass].astype(float) for bands in (own, seen, glare))
        to_grey = level / GAMMA / max(eye.mean(), 1e-4)
        likeness = abs(own[0] @ glare[0]) / (np.linalg.norm(own[0]) * np.linalg.norm(glare[0]) + 1e-12)
        ghost = max(likeness - CHANCE, 0) * _rms(own[0]) * to_grey
        # How strongly the composite holds the result's pattern, in each band. Blur makes it the stronger in the finer.
        fine, coarse = (_slope_beside(*band) for band in zip(seen, own, glare, strict=True))
        return {
            "glare": level * _rms(reflection / (reflection + passed)),
            "ghost": min(ghost, _rms(glare[0]) / passed * level / GAMMA),
            "smear": float(np.clip(1 - coarse / max(fine, 1e-6), -1, 1)) * _rms(own[1]) * to_grey,
        }

    def _bands(self, light: np.ndarray) -> np.ndarray:
        masked = light * self._mask
        return -np.diff([_blur(masked, sigma) * self._weights[sigma] for sigma in BAND_EDGES], axis=0)


_LIGHT = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)
_MEAN = np.full((1, 3), 1 / 3, np.float32)


def _disparity(composite: np.ndarray, reflection: np.ndarray) -> tuple[int, int]:
    """The shift (down, across) that best lays the reflection's edges on the composite's."""
    (down, across), lens = MOST_DISPARITY, np.s_[MARGIN_CELLS:-MARGIN_CELLS, MARGIN_CELLS:-MARGIN_CELLS]
    padded = cv2.copyMakeBorder(composite[lens], down, down, across, across, cv2.BORDER_CONSTANT)
    x, y = cv2.minMaxLoc(cv2.matchTemplate(padded, reflection[lens], cv2.TM_CCORR))[3]
    return y - down, x - across


def _slope_beside(values: np.ndarray, predictor: np.ndarray, other: np.ndarray) -> float:
    """The predictor's coefficient in a regression on both."""
    apart = predictor - other * (predictor @ other) / (other @ other + 1e-12)
    return float(values @ apart / (apart @ apart + 1e-12))


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (2 * round(2.5 * sigma) + 1,) * 2, sigma)


def _median(picture: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.sort(picture.reshape(-1, 3)[cells], 0)[len(cells) // 2]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.vdot(values, values) / values.size))
