"""Make the parameters of the default method's network from the clips that footage.py wrote. Needs PyTorch.

    python training/fit.py FOLDER

The scale's weights come first, since the eye's are fitted to what that scale leaves.
"""

import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from disguise import disguised, to_code, to_light
from learner import Learner, each_plane, packed, unpacked

from polarcore.methods.temporal import em, scale, separate
from polarcore.methods.temporal.clip import LensClip
from polarcore.methods.temporal.features import Level
from polarcore.methods.temporal.fusion import Observation, fuse
from polarcore.methods.temporal.matching import displaced, inverted
from polarcore.methods.temporal.network import PARAMETERS
from polarcore.methods.temporal.planes import Windows, blur, halve, mixed
from polarcore.methods.temporal.settings import TemporalSettings
from polarcore.model.colour import LUMA, Curve
from polarcore.model.stacks import read_at, resized

SETTINGS = TemporalSettings()
RANDOM = np.random.default_rng(0)
# From sRGB codes to about CIE a* and b*.
CHROMA = np.array([[0.39, -0.58, 0.19], [0.15, 0.41, -0.56]], np.float32)
# Drawn faces are plainer than real ones, so the network ends up too sure of what a face is like. Some of its answers
# are therefore scaled and shifted. These steps were chosen on real faces from another renderer.
BANDS = [f"eye{number}" for number in range(6)]
TEMPERING = (
    (["finish"], [0, 1, 2, 3], 0.4, 0),  # mend less colour
    (["finish"], [4], 1, -1.5),  # leave black blacker
    (BANDS[1:], [11], 1, -2),  # flatten less colour
    (BANDS[1:3], [4], 1, -1.5),  # and less detail
    (BANDS[1:], [12], 0.3, 0),  # take less of the glare's colour for left over
    (BANDS[2:], [5], 0.09, 0),  # and less of its brightness
    (BANDS[:4], [6], 0.5, 0),  # restore less contrast
    (BANDS, [1], 0.6, 0),  # weigh frames more evenly in the usual eye
    (BANDS[1:], [8], 0.6, 0),
)


def read_clips(folder: Path, frames: slice) -> Iterator[tuple[LensClip, np.ndarray, np.ndarray]]:
    """Some frames of each clip, their truth, and the gain with which that is recorded."""
    for path in sorted(folder.glob("*.clip")):
        saved = pickle.loads(path.read_bytes())
        yield LensClip(**saved["clip"]).frames(frames), saved["truth"][frames], saved["gain"]


def windows(frames: int, fps: float) -> Windows:
    return Windows.of(frames, range(frames), fps, SETTINGS.reach)


@dataclass
class ScaleExample:
    pair: scale.Pair
    eye: Any
    fps: float
    coefficients: Any = None  # what the last step made of it


def true_scale(clip: LensClip, fit: separate.Fit, eye: np.ndarray) -> np.ndarray:
    """By least squares, given the true eye."""
    cells, warped = fit.warp.shape[1:3], separate.warp_reflection(clip, fit, np.zeros(3))
    seen = resized(warped.gaps, cells).sum(-1, keepdims=True) < 0.1
    glare, wanted = (
        (seen * resized(stack, cells) / clip.skin).transpose(3, 0, 1, 2).reshape(3, len(eye), -1, 1)
        for stack in (warped.light, clip.composite - eye)
    )
    rows, prior = glare * scale.scale_terms(cells).T, np.diag(0.02 / scale.TERM_SPREAD**2)
    window = np.exp(-np.square(np.subtract.outer(*[np.arange(len(eye))] * 2) / 10))
    normal, pull = (np.einsum("tu,cuij->tcij", window, rows.mT @ side) for side in (rows, wanted))
    return np.linalg.solve(normal + prior, pull + prior @ scale.NEUTRAL[..., None])[..., 0]


def scale_example(clip: LensClip, truth: np.ndarray, gain: np.ndarray) -> ScaleExample:
    """There is no network yet, so warp and face are found with the true scale."""
    eye = truth * gain
    model, fit = em.learn_lens(clip, lambda _, fit, *__: replace(fit, scale=true_scale(clip, fit, eye)))
    pair = separate.small_pair(clip, fit, em.Pictures.of(clip, model.noise).slide, model.leak)
    small = displaced(separate.shrunk(eye, fit.eye.shape[1:]), inverted(fit.motion))
    return ScaleExample(packed(pair), packed(np.moveaxis(small, -1, 0).copy()), clip.fps)


def scale_loss(example: ScaleExample, learner: Learner) -> torch.Tensor:
    """The broad error that one more step leaves, in about the units in which it will be seen."""
    pair, eye = unpacked(example.pair), unpacked(example.eye)
    if RANDOM.random() < 0.8:
        exposure = 0.25 / eye.mean()
        other = to_light(disguised(to_code(exposure * eye), RANDOM)) / exposure
        pair, eye = replace(pair, composite=pair.composite + other - eye), other
    if example.coefficients is None or RANDOM.random() < 0.25:
        example.coefficients = torch.tensor(scale.NEUTRAL).repeat(eye.shape[1], 1, 1)
    time = windows(eye.shape[1], example.fps)
    found = scale.fit_scale(pair, example.coefficients, scale.NEUTRAL, time, learner, SETTINGS)
    example.coefficients = found.detach()
    seen = pair.gaps.sum(0) < 0.2
    error = halve(halve(seen * mixed(pair.opponent, pair.composite - scale.scaled(pair, found) - eye)))
    visibility = halve(halve(1 / (mixed(pair.opponent[:1], eye).clip(0) + 0.05)))
    squared = (error**2 * visibility).mean((1, 2, 3))
    return torch.log(squared[0] + 2e-4) + 0.6 * torch.log(squared[1] + 2 * squared[2] + 2e-4)


@dataclass(frozen=True)
class EyeExample:
    seen: Observation
    truth: Any  # code values on the canvas, and which of them count
    to_rgb: np.ndarray
    gain: Any
    fps: float


def eye_example(clip: LensClip, truth: np.ndarray, gain: np.ndarray) -> EyeExample:
    model = em.learn_lens(clip)[0]
    fit = em.fit_block(em.Given.of(clip, model.noise, range(len(truth)), SETTINGS), model)
    canvas = separate.Canvas.around(clip, fit.motion)
    seen = separate.observe(clip, fit, separate.warp_reflection(clip, fit, model.leak), canvas)
    inside = cv2.erode((clip.outside == 0).astype("f"), np.ones((3, 3)))
    moved = [
        read_at(np.dstack([Curve.named("srgb").to_code(picture), inside]), canvas.from_lens(frame), 2)
        for frame, picture in enumerate(truth)
    ]
    gains = [read_at(gain, canvas.from_lens(frame)) for frame in range(len(truth))]
    truth, gain = (packed(np.moveaxis(np.array(stack), -1, 0).copy()) for stack in (moved, gains))
    return EyeExample(packed(seen), truth, np.linalg.inv(separate.opponent_colours(clip)), gain, clip.fps)


def with_failure(full: Level, half: Level) -> tuple[Level, Level]:
    """In a frame or two the glare is subtracted in the wrong place, as when a screen changes between the shots."""
    first, shift = int(RANDOM.integers(full.eye.shape[1])), RANDOM.integers(-3, 4, 2)
    failed = torch.zeros(full.eye.shape[1], 1, 1)
    failed[first : first + int(RANDOM.integers(1, 3))] = float(len(failed) > 4)
    factor = RANDOM.uniform(0.7, 1.3)
    full_error, half_error = (
        failed * (factor * level.glare.roll((size * shift).tolist(), (2, 3)) - level.glare)
        for level, size in ((full, 2), (half, 1))
    )
    return replace(full, eye=full.eye + full_error), replace(half, eye=half.eye + half_error)


def in_disguise(example: EyeExample, face: torch.Tensor) -> EyeExample:
    """The same errors, or a share of them, on another face."""
    code, opponent = disguised(face, RANDOM), np.linalg.inv(example.to_rgb)
    old, new = (mixed(opponent, to_light(planes) * example.gain) for planes in (example.truth[:3], code))
    new = new + RANDOM.uniform(0, 0.6) * (blur(new - old) - (new - old))  # the codec would have softened it
    full, half, share = example.seen.brightness, example.seen.half, min(RANDOM.uniform(0.3, 1.6), 1)
    full = Level(new[:1] + share * (full.eye - old[:1]), share * full.glare)
    colour = halve(new[1:]) + share * (half.eye[1:] - halve(old[1:]))
    half = Level(torch.cat([halve(full.eye), colour]), share * half.glare, half.gaps)
    if RANDOM.random() < 0.25:
        full, half = with_failure(full, half)
    seen = replace(example.seen, brightness=full, half=half)
    return replace(example, seen=seen, truth=torch.cat([code, example.truth[3:]]))


def restless(start: int, length: int, truth: np.ndarray) -> np.ndarray:
    """Frames in order, but often with a jump to where the eye looks most unlike itself: more blinks and glances."""
    frames = np.arange(start, start + length)
    if length > 1 and RANDOM.random() < 0.5:
        small = truth[1, :, ::3, ::3].astype("f")
        first = RANDOM.integers(length)
        frames[first : first + RANDOM.choice([2, 3, 4, length])] = np.square(small - small[start]).sum((1, 2)).argmax()
    return frames


def cropped(example: EyeExample) -> EyeExample:
    """Mostly a part of the lens: many small steps teach more than a few large ones."""
    whole = np.array(example.truth.shape[2:]) // 2
    size = np.minimum(whole, (22, 30)) if RANDOM.random() < 0.8 else whole
    corner = RANDOM.integers(whole - size + 1)

    def cut(planes: np.ndarray) -> np.ndarray:
        (top, left), (bottom, right) = planes.shape[2] // whole[0] * np.array([corner, corner + size])
        return planes[:, :, top:bottom, left:right]

    return each_plane(cut, example)


def eye_loss(example: EyeExample, learner: Learner) -> torch.Tensor:
    """After the measures of `polarcore score`: error, flicker, colour and detail."""
    frames = example.truth.shape[1]
    length = min(int(RANDOM.choice([5, 10, 10, 12, 12, 16, 20, 36])), frames)
    start = int(RANDOM.integers(frames - length + 1))
    part = cropped(example)
    example = unpacked(each_plane(lambda planes: planes[:, start : start + length], part))
    example = in_disguise(example, unpacked(part.truth[:3, restless(start, length, part.truth)]))
    fused = fuse(example.seen, windows(length, example.fps), learner, SETTINGS)
    light = mixed(example.to_rgb, fused.eye) / example.gain
    code = to_code(light)
    truth, inside = 255 * example.truth[:3], example.truth[3:] > 0.9
    error, share = (255 * code - truth) * inside, inside.float().mean()
    broad = blur(halve(error))
    loss = torch.log(error.square().mean() / share + 2)
    loss = loss + 0.35 * torch.log(mixed(CHROMA, broad).square().sum(0).mean() / share + 0.5)
    if length > 1:
        loss = loss + 0.3 * torch.log(broad.diff(dim=1).square().mean() / share + 0.3)
        # Blinks and glances are few pixels, and must keep their contrast all the same.
        change = blur(halve(truth * inside[:, :1]))
        change = change - change.mean(1, keepdim=True)
        loss = loss + 0.8 * ((broad * change).mean() / (change.square().mean() + 8)).abs()
    wrong, due = ((soft - blur(blur(blur(soft)))) * inside for soft in (blur(p.mean(0)[None]) for p in (error, truth)))
    loss = loss + 0.4 * ((wrong * due).sum() / (due * due).sum()).abs()
    missed = halve(mixed(LUMA[None], (light - to_light(truth / 255)).detach() * example.gain) ** 2 * inside)
    missed = missed / float(LUMA @ example.to_rgb[:, 0]) ** 2
    return loss + 0.03 * ((missed / fused.variance + fused.variance.log()) * halve(inside.float())).mean()


def train(examples: list[list[Any]], loss: Any, steps: int, rate: float) -> None:
    """Each step learns from a clip, and now and then from a still as well."""
    learner, (clips, stills) = Learner(PARAMETERS), examples

    def losses() -> Iterator[torch.Tensor]:
        yield loss(clips[RANDOM.integers(len(clips))], learner)
        if RANDOM.random() < 0.2:
            yield 0.7 * loss(stills[RANDOM.integers(len(stills))], learner)

    learner.fit(losses, steps, rate)


def temper() -> None:
    """Apply `TEMPERING` to the saved parameters."""
    learner = Learner(PARAMETERS)
    with torch.no_grad():
        for layers, answers, factor, offset in TEMPERING:
            for layer in layers:
                weights, bias = (learner.parameters[f"{layer}.answer{part}"] for part in ("", ".bias"))
                weights[answers] *= factor
                bias[answers] = factor * bias[answers] + offset
    learner.save()


def main(folder: Path) -> None:
    torch.manual_seed(0)
    PARAMETERS.unlink(missing_ok=True)
    for example, loss, steps in ((scale_example, scale_loss, 3000), (eye_example, eye_loss, 12000)):
        train(
            [[example(*clip) for clip in read_clips(folder, cut)] for cut in (np.s_[:], np.s_[30:31])],
            loss,
            steps,
            4e-3,
        )
    temper()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
