"""From a fitted clip to the layers of its frames: fuse the eye, and bring it back from the face to the lens."""

from collections.abc import Iterator

import cv2
import numpy as np

from polarcore.methods.layers import Layers
from polarcore.methods.temporal import em, warp
from polarcore.methods.temporal.clip import LensClip, LensModel
from polarcore.methods.temporal.fusion import fuse
from polarcore.methods.temporal.matching import FINE
from polarcore.methods.temporal.network import fitted_network
from polarcore.methods.temporal.pictures import skin_level
from polarcore.methods.temporal.scale import scale_field
from polarcore.methods.temporal.separate import Canvas, Fit, glare_of, observe, opponent_colours, warp_reflection
from polarcore.methods.temporal.settings import TemporalSettings
from polarcore.model.colour import LUMA
from polarcore.model.stacks import read_at

FILL = 0.03  # the weight of the fused eye in the mean transmission, where a clear pixel has 3
FAINT = 0.03  # glare, against the skin's brightness, below which a frame is as good alone
SURE = 0.1  # error, against the skin's brightness, at which confidence is one half


def recover_eyes(
    clip: LensClip, model: LensModel, wanted: range, *, t_b: np.ndarray, settings: TemporalSettings
) -> Iterator[Layers]:
    """The layers of a clip's `wanted` frames."""
    given = em.Given.of(clip, model.noise, wanted, settings)
    return fused_layers(given, em.fit_block(given, model), model.leak * settings.leak, wanted, t_b)


def mean_transmission(clip: LensClip, model: LensModel, fit: Fit) -> np.ndarray:
    """I_cb (v, u, 3), as a mean over the clip that `fit` was learnt on.

    The lens's level is read from this, so the fused eye, which leans on a guess at that level, only fills the gaps.
    """
    some = np.s_[:: len(fit.warp) // 24 + 1]
    clip, fit = clip.frames(some), fit.frames(some)
    frames = range(len(fit.warp))
    given = em.Given.of(clip, model.noise, frames, TemporalSettings())
    solved = list(fused_layers(given, fit, model.leak, frames, np.eye(3)))
    glare = np.array([layers.warped for layers in solved])
    seen = ~np.array([layers.unobserved for layers in solved])
    weights = (seen / (0.3 + np.square(glare @ LUMA / skin_level(clip))))[..., None]
    fused = np.mean([layers.eye for layers in solved], 0)
    return ((weights * (clip.composite - glare)).mean(0) + FILL * fused) / (weights.mean(0) + FILL)


def fused_layers(given: em.Given, fit: Fit, leak: np.ndarray, wanted: range, t_b: np.ndarray) -> Iterator[Layers]:
    clip, cells = given.clip, given.pictures.cells
    warped, canvas = warp_reflection(clip, fit, leak), Canvas.around(clip, fit.motion)
    fused = fuse(observe(clip, fit, warped, canvas), given.time, fitted_network(), given.settings)
    to_rgb, glass, size = np.linalg.inv(opponent_colours(clip)), clip.outside == 0, clip.outside.shape[::-1]
    pixels_per_cell = np.divide(size, cells[::-1]).astype(np.float32)
    own_shifts = warp.measure_shift(em.compare(given, fit, FINE), fit.warp) * pixels_per_cell
    for frame in wanted:
        where, glare = canvas.to_lens(frame), glare_of(warped, fit, frame)
        transmission = transmission_at(
            _without_ringing(fused.eye[:, frame], where, canvas.from_lens(frame)), where, to_rgb
        )
        unobserved = (cv2.resize(warped.gaps[frame, ..., 0] + warped.gaps[frame, ..., 2], size) > 0.5) & glass
        measured = glass & ~unobserved
        transmission = _sparing_clear_glass(transmission, clip.composite[frame], glare, measured, skin_level(clip))
        residual, excess = _misfit(clip.composite[frame] - transmission - glare, glare, measured, skin_level(clip))
        yield Layers(
            eye=cv2.transform(transmission, np.linalg.inv(t_b)),
            warped=glare,
            scale=np.moveaxis(scale_field(fit.scale[frame], cells), 0, -1),
            disparity=fit.warp[frame] * pixels_per_cell,
            unobserved=unobserved,
            confidence=SURE**2 / (SURE**2 + read_at(fused.variance[0, frame], where / 2 - 0.25)),
            iterations=given.settings.iterations,
            residual=residual,
            unsmoothed=(1 + excess, own_shifts[frame]),
        )


def transmission_at(eye: np.ndarray, where: np.ndarray, to_rgb: np.ndarray) -> np.ndarray:
    """I_cb (v, u, 3), from one frame's planes of the fused `eye`."""
    transmission = cv2.transform(read_at(cv2.merge(list(eye)), where, cv2.INTER_CUBIC), to_rgb)
    return np.maximum(transmission, 0, out=transmission)


def _without_ringing(eye: np.ndarray, to_lens: np.ndarray, from_lens: np.ndarray) -> np.ndarray:
    """The trip to the face and back makes edges ring. Making it once more shows by how much."""
    again = read_at(read_at(eye[0], to_lens, cv2.INTER_CUBIC), from_lens, cv2.INTER_CUBIC)
    return np.concatenate([2 * eye[:1] - again, eye[1:]])


def _sparing_clear_glass(
    fused: np.ndarray, composite: np.ndarray, glare: np.ndarray, measured: np.ndarray, unit: float
) -> np.ndarray:
    """Where there is next to no glare, fusion has little to give and costs fine colour, so the frame itself counts."""
    strength = cv2.blur(np.where(measured, np.square(glare @ LUMA / (FAINT * unit)), np.float32(9)), (5, 5))
    return cv2.blendLinear(fused, np.maximum(composite - glare, 0), 0.5 + strength, np.ones_like(strength))


def _misfit(left_over: np.ndarray, glare: np.ndarray, mask: np.ndarray, unit: float) -> tuple[float, np.ndarray]:
    """The RMS of what the layers leave unexplained, and the share of each channel's glare that would explain most."""
    products = ((left_over, left_over), (left_over, glare), (glare, glare))
    squared, along, size = (np.array(cv2.mean(a * b, mask.view(np.uint8))[:3]) for a, b in products)
    return float(np.sqrt(squared.mean())), along / (size + 1e-3 * unit**2)
