"""T_g and T_b of one camera, from its three shots of the chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polarcore.calibrate.response import fit_response
from polarcore.calibrate.shots import ChartShot, read_shot, relative_exposures
from polarcore.errors import InputError, PolarcoreError
from polarcore.model.colour import LUMA, Curve

FEWEST_PATCHES = 10
OUTLIER = 2.0  # 8-bit levels beyond which a patch counts for less, as one with a highlight on it should
POOR_FIT = 4.0  # RMS, in 8-bit levels
LEAST_PASSED, MOST_PASSED = 0.1, 0.97


@dataclass(frozen=True)
class MatrixFit:
    """The matrix that takes one shot's patches to the next one's."""

    name: str
    matrix: np.ndarray
    used: np.ndarray  # (24,) bool: clipped in neither shot
    measured: np.ndarray  # (24, 3) code values of the darker shot
    predicted: np.ndarray  # the same, from the brighter shot and the matrix

    @property
    def errors(self) -> np.ndarray:
        """Each patch's RMS error over the channels, in 8-bit levels."""
        return 255 * np.sqrt(((self.predicted - self.measured) ** 2).mean(axis=1))

    @property
    def rms(self) -> float:
        return float(np.sqrt((self.errors[self.used] ** 2).mean()))

    @property
    def passed(self) -> float:
        """The share of white light that passes."""
        return float(LUMA @ self.matrix.sum(axis=1))


@dataclass(frozen=True)
class CameraFit:
    shots: tuple[ChartShot, ...]
    t_g: MatrixFit
    t_b: MatrixFit
    response: Curve | None  # None where the curve that the shots are tagged with stands
    exposures: np.ndarray  # of each shot, over the first one's
    warnings: tuple[str, ...]


def fit_camera(bare: Path, filtered: Path, both: Path, *, response: bool = True) -> CameraFit:
    """Calibrate from the chart seen bare, through the camera's filter, and through the filter and a lens."""
    shots = _read_shots((bare, filtered, both))
    exposures, warnings = relative_exposures(shots)
    tagged = [Curve.named(shot.transfer) for shot in shots]
    alike = len({shot.transfer for shot in shots}) == 1
    response = response and all(curve.peak == 1 for curve in tagged)  # a chart says nothing of HDR's headroom
    fitted = fit_response([shot.chart for shot in shots], tagged[0]) if response and alike else None
    if response and not alike:
        warnings.append("The shots are tagged with different transfer curves, so no response curve was fitted.")
    curves = [fitted or curve for curve in tagged]
    t_g, t_b = (
        fit_matrix(name, shots[i : i + 2], curves[i : i + 2], exposures[i + 1] / exposures[i])
        for i, name in enumerate(("T_g", "T_b"))
    )
    warnings += [warning for shot in shots for warning in shot.warnings]
    warnings += [
        f"{fit.name} fits poorly. Keep the light and the camera's settings the same, and reflections off the filters."
        for fit in (t_g, t_b)
        if fit.rms > POOR_FIT
    ]
    return CameraFit(shots, t_g, t_b, fitted, exposures, tuple(warnings))


def _read_shots(paths: Sequence[Path]) -> tuple[ChartShot, ...]:
    shots, problems = [], []
    for path in paths:
        try:
            shots.append(read_shot(path))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise PolarcoreError("\n".join(problems))
    return tuple(shots)


def fit_matrix(name: str, shots: Sequence[ChartShot], curves: Sequence[Curve], exposure_change: float) -> MatrixFit:
    """The matrix from the first of two shots to the second, or an InputError if no filter could have made it."""
    before, after = shots
    used = ~(before.chart.clipped | after.chart.clipped)
    if used.sum() < FEWEST_PATCHES:
        worse = max(shots, key=lambda shot: shot.chart.clipped.sum())
        count = worse.chart.clipped.sum()
        raise InputError(
            worse.path, f"{count} of the 24 patches are clipped, too many to fit {name}; change the exposure"
        )
    source = curves[0].to_light(before.chart.codes) * exposure_change
    matrix = _robust_fit(source[used], after.chart.codes[used], curves[1])
    fit = MatrixFit(name, matrix, used, after.chart.codes, curves[1].to_code(source @ matrix.T))
    _check_plausible(fit, before.path, after.path)
    return fit


def _robust_fit(source: np.ndarray, codes: np.ndarray, curve: Curve) -> np.ndarray:
    """Reweighted least squares on linear light, with errors counted in code values, where the noise is even."""
    target = curve.to_light(codes)
    slope = np.maximum(curve.to_light(codes + 0.01) - curve.to_light(codes - 0.01), 1e-5) / 0.02
    trust = np.ones(len(source))
    for _ in range(8):
        weights = np.sqrt(trust)[:, None] / slope
        matrix = np.array(
            [np.linalg.lstsq(source * w[:, None], t * w)[0] for w, t in zip(weights.T, target.T, strict=True)]
        )
        errors = 255 * np.sqrt((((source @ matrix.T - target) / slope) ** 2).mean(axis=1))
        trust = 1 / (1 + (errors / OUTLIER) ** 2)
    return matrix


def _check_plausible(fit: MatrixFit, before: Path, after: Path) -> None:
    share = f"the chart gets {fit.passed:.0%} of the light that it gets in {before.name}"
    if fit.passed > MOST_PASSED:
        advice = "give the shots in the order bare, filter, filter and lens, and lock the exposure"
        raise InputError(after, f"{share}, but a filter must darken it; {advice}")
    if fit.passed < LEAST_PASSED:
        raise InputError(after, f"{share}; shoot through the lens that this camera can see through, not the dark one")
