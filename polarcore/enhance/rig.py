"""What belongs to a whole clip: measured on a few stretches of each lens, then pooled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from polarcore.enhance import face
from polarcore.enhance.footage import Footage, Optics, glasses_width, read_lens
from polarcore.enhance.parallax import estimate_parallax
from polarcore.enhance.shade import Shade, estimate_shade
from polarcore.glasses.grid import LensGrid, fit_grids
from polarcore.methods.skin import SkinPrior, fit_skin_prior
from polarcore.methods.temporal.clip import LensModel, pool_models
from polarcore.methods.temporal.em import learn_lens
from polarcore.methods.temporal.finish import mean_transmission
from polarcore.methods.temporal.response import best_response, response_misfits
from polarcore.model.colour import LUMA, Curve
from polarcore.session.calibration import CameraCalibration

Json = dict[str, Any]

NOMINAL_T_G = 0.4  # what uncalibrated glasses are taken to pass, for the study's dark version
BLOWN_OUT = 0.25  # share of the face that T_g's inverse may push past white


@dataclass(frozen=True)
class Rig:
    """The cameras, glasses and wearer of one clip. Pairs are by view or by lens, as noted."""

    optics: Optics
    t_b: np.ndarray  # (view, 3, 3)
    shade: Shade
    t_g: np.ndarray  # (view, 3, 3); nominal where there is no calibration
    deliver: np.ndarray  # (view, 3, 3): from recorded light to the output's
    skins: tuple[SkinPrior, ...]  # by lens
    parallax: np.ndarray  # (lens, xy): the eye's shift in the blocked view, in grid pixels
    lenses: tuple[LensModel, ...]
    warnings: list[str]

    def passage(self, lens: int) -> np.ndarray:
        """(3, 3): from the face as it would look without the lens to the face behind it: T_b, and the shade."""
        return self.t_b[self.optics.clear_view(lens)] * self.shade.level[lens]

    def skin_behind(self, lens: int) -> np.ndarray:
        return self.passage(lens) @ self.skins[lens].mean

    @staticmethod
    def from_json(values: Json) -> Rig:
        level, slope = values.get("shade", (np.ones((2, 3)), 0))  # Format 1 has none.
        return Rig(
            optics_from_json(values["optics"]),
            **{name: np.array(values[name], np.float32) for name in ("t_b", "t_g", "deliver", "parallax")},
            shade=Shade(np.array(level, np.float32), slope),
            skins=tuple(SkinPrior(**_arrays(skin)) for skin in values["skins"]),
            lenses=tuple(LensModel(**_arrays(lens)) for lens in values["lenses"]),
            warnings=values["warnings"],
        )


def _arrays(values: Json) -> Json:
    return {name: np.array(value, np.float32) if np.ndim(value) else value for name, value in values.items()}


def describe_optics(outlines: np.ndarray, curves: Sequence[Curve], see_through: Sequence[int], fps: float = 30) -> Json:
    """The `Optics`, as JSON, of glasses seen with `outlines` (sample, lens, point, xy)."""
    grids = fit_grids(outlines)
    return {
        "outlines": [grid.outline for grid in grids],
        "shape": grids[0].shape,
        "response": [curve.samples for curve in curves],
        "see_through": see_through,
        "fps": fps,
        "usual_width": float(np.median(glasses_width(outlines))),
    }


def optics_from_json(values: Json) -> Optics:
    softness = values.get("softness", LensGrid.softness)
    one, other = (LensGrid(np.array(outline), tuple(values["shape"]), softness) for outline in values["outlines"])
    left, right = map(Curve, values["response"])
    return Optics(
        (one, other), (left, right), tuple(values["see_through"]), values["usual_width"], values.get("fps", 30)
    )


def measure_response(footage: Footage, optics: Optics, lens: int, frames: range) -> np.ndarray:
    """How well some other response curves would fit one stretch of one lens."""
    clip = read_lens(footage, optics, lens, frames, np.zeros(2)).clip
    return response_misfits(clip, optics.curves[optics.clear_view(lens)])


def pool_response(optics: Json, misfits: Sequence[np.ndarray]) -> Json:
    """The same optics with the response that fits best, and a note if that is not the tagged one."""
    curves = [best_response(np.mean(misfits, 0), Curve(samples)) for samples in optics["response"]]
    if None in curves:
        return optics
    note = "The cameras do not follow the transfer curve in the files' tags, so one was estimated from the footage."
    return optics | {"response": [curve.samples for curve in curves if curve], "warnings": [note]}


def measure_lens(footage: Footage, optics: Optics, lens: int, frames: range) -> Json:
    """What one stretch of frames says about one lens."""
    parallax = estimate_parallax(footage, optics, lens, face.sampled(frames))
    reading = read_lens(footage, optics, lens, frames, parallax)
    model, fit = learn_lens(reading.clip)
    skin = reading.face[:: len(frames) // 8 + 1].reshape(-1, 3)
    measured = {"lens": lens, "parallax": parallax, "model": asdict(model), "skin": skin}
    measured["softness"] = face.measure_softness(footage, optics, lens, frames)
    transmission = mean_transmission(reading.clip, model, fit)
    measured["across_rim"] = face.skin_across_rim(footage, optics, lens, frames, transmission)
    return measured


def pool_rig(optics: Json, measured: Sequence[Json], cameras: Sequence[CameraCalibration]) -> Json:
    """The `Rig`, as JSON, from `measure_lens` of both lenses and whatever calibration there is."""
    by_lens = [[part for part in measured if part["lens"] == lens] for lens in (0, 1)]
    skins = [np.concatenate([part["skin"] for part in parts]) for parts in by_lens]
    warnings = list(optics.get("warnings", []))
    # The two lenses are of one material, so a chart for either camera serves both.
    charts = [cameras[view].t_b or cameras[1 - view].t_b for view in np.argsort(optics["see_through"])]
    spokes = [np.concatenate([part["across_rim"] for part in parts]) for parts in by_lens]
    t_b, shade = estimate_shade(spokes, np.array(charts) if charts[0] else None)
    deliver = [np.linalg.inv(camera.t_g or np.eye(3)) for camera in cameras]
    if _blows_out(np.concatenate(skins), np.mean(deliver, 0)):
        deliver = [matrix / np.mean(LUMA @ np.sum(deliver, -1).T) for matrix in deliver]
        warnings.append(
            "Undoing the camera filters would blow out the face, so the exposure was probably set with them on. "
            "Only the colour balance of T_g was applied."
        )
    # Both eyes are equally deep, and are painted in opposite directions.
    parallax = np.mean([np.multiply(part["parallax"], 1 - 2 * part["lens"]) for part in measured], 0)
    return {
        "optics": optics | {"softness": float(np.median([part["softness"] for part in measured]))},
        "t_b": t_b[list(optics["see_through"])],
        "shade": list(shade),
        "t_g": [camera.t_g or NOMINAL_T_G * np.eye(3) for camera in cameras],
        "deliver": deliver,
        "skins": [asdict(fit_skin_prior(skin)) for skin in skins],
        "parallax": [parallax, -parallax],
        "lenses": [asdict(pool_models([LensModel(**part["model"]) for part in parts])) for parts in by_lens],
        "warnings": warnings,
    }


def _blows_out(skin: np.ndarray, deliver: np.ndarray) -> bool:
    brightens = LUMA @ deliver.sum(1) > 1.05
    return bool(brightens and ((skin @ deliver.T).max(1) > 1.05).mean() > BLOWN_OUT)
