"""Classification EM over a stretch of frames: learn a lens once, then recover the eye behind it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter

from polarcore.methods.layers import Layers
from polarcore.methods.skin import SkinPrior
from polarcore.methods.temporal import scale, separate, warp
from polarcore.methods.temporal.clip import LensClip, LensModel, frame_windows
from polarcore.methods.temporal.finish import frame_layers
from polarcore.methods.temporal.fusion import fuse
from polarcore.methods.temporal.matching import COARSE, FINE
from polarcore.methods.temporal.mirror import Mirror
from polarcore.methods.temporal.settings import TemporalSettings

USUAL_NOISE = 2e-4  # variance for each unit of light that an 8-bit codec leaves even in clean footage
MOST_LEAK = 0.02  # filters leak 1 to 3%, and under glare the footage cannot say how much
LEARNING = (
    (COARSE,) * 8,
    (COARSE, COARSE, COARSE, FINE),
    (COARSE, COARSE, FINE, FINE),
)  # the pictures compared in each round


def learn_lens(clip: LensClip) -> tuple[LensModel, Mirror]:
    """The warp, scale, noise and leak that a stretch of frames has in common, and each frame's own fit."""
    mirror = Mirror(clip, USUAL_NOISE)
    shift = warp.search_shift(mirror.composite[COARSE], mirror.reflection[COARSE], 0.2 * mirror.noise.mean()) / COARSE
    shape, usual = np.broadcast_to(shift, (*mirror.cells, 2)), scale.NEUTRAL
    mirror.fields = mirror.expected(shape)
    for sides in LEARNING:
        for side in sides:
            evidence = mirror.compare(side)
            mirror.fit_lag(evidence, shape)
            shape = warp.fit_lens_shape(evidence.beyond(mirror.expected(shape) - shape), shift)
            mirror.fields = mirror.expected(shape)
        for side in (COARSE, FINE):
            mirror.fields = warp.fit_frames(mirror.compare(side), mirror.expected(shape))
        mirror.weights = mirror.fit_scale(usual)
        usual = mirror.weights.mean(0)
        mirror.update_eye()
    certainty = gaussian_filter(evidence.a[..., ::2].sum((0, 3)), 2)
    noise = max(USUAL_NOISE, separate.measure_noise(clip))
    leak = min(mirror.most_leak(), MOST_LEAK)
    return LensModel(shape, certainty, usual, mirror.fit_tint(), mirror.usual_edges(), noise, leak), mirror


def fit_mirror(clip: LensClip, model: LensModel, wanted: range, settings: TemporalSettings) -> Mirror:
    """Each frame's warp and scale, refined in turn with a rough eye."""
    mirror = Mirror(clip, model.noise, model.edges, settings)
    shape = model.shape if settings.lens_shape else np.average(model.shape, (0, 1), model.certainty)
    usual = model.scale if settings.pooled_scale else scale.NEUTRAL
    mirror.window = frame_windows(len(clip.composite), wanted)
    mirror.weights[:] = usual
    mirror.fields[:] = mirror.expected(shape)
    for round in range(settings.iterations):
        if round:
            mirror.update_eye()
        for side in (COARSE, FINE) if round else (COARSE,) * 3:
            evidence = mirror.compare(side)
            mirror.fit_lag(evidence, shape)
            mirror.fields = warp.fit_frames(evidence, mirror.expected(shape))
        if round:
            mirror.weights = mirror.fit_scale(usual)
    mirror.unsmoothed = warp.measure_shift(evidence, mirror.fields)
    return mirror


def recover_eyes(
    clip: LensClip, model: LensModel, wanted: range, *, t_b: np.ndarray, skin: SkinPrior, settings: TemporalSettings
) -> Iterator[Layers]:
    """The layers of a clip's `wanted` frames."""
    mirror = fit_mirror(clip, model, wanted, settings)
    parts = separate.subtract_reflection(mirror, model, leak=model.leak * settings.leak)
    fused = fuse(parts.seen, mirror.flow if settings.eye_prior else None, spatial=settings.spatial_fill)
    for frame in wanted:
        yield frame_layers(parts, fused, frame, t_b=t_b, skin=skin)
