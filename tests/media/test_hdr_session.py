"""HDR through the whole pipeline."""

import numpy as np
import rigs
from footage import as_hdr, played, psnr, write_video
from ruamel.yaml import YAML

import polarcore
from polarcore.model.colour import Curve

GAIN = 3.5


def test_glare_above_white_is_removed_and_the_result_is_that_of_standard_range(tmp_path):
    plain, bright = (rigs.session_copy(tmp_path / name, frames=12, glare=3) for name in ("plain", "bright"))
    for side in ("left", "right"):
        light = GAIN * Curve.named("srgb").to_light(np.array(played(plain / f"{side}.mp4")[1]) / 255)
        tags = {"transfer": 18, "matrix": 9, "primaries": 9, "layout": "yuv420p10le"}
        write_video(bright / f"{side}.mp4", as_hdr(light, 18), **tags)
    keys = YAML(typ="safe").load(plain / "session.yaml")
    keys["calibration"]["t_g"] = (GAIN * np.array(keys["calibration"]["t_g"])).tolist()
    YAML().dump(keys | {"name": "bright"}, bright / "session.yaml")
    YAML().dump(YAML(typ="safe").load(plain / "session.yaml") | {"name": "plain"}, plain / "session.yaml")

    points = rigs.truth(frames=12)["outlines"][:, 1].reshape(-1, 2)
    (left, top), (right, bottom) = points.min(axis=0).astype(int), points.max(axis=0).astype(int)
    lenses = np.s_[:, top:bottom, left:right]
    assert (light[lenses] > 1).mean() > 0.01
    results = []
    for session in (plain, bright):
        polarcore.process(session, tmp_path / "out", workers=1, progress=False)
        results.append(np.array(played(tmp_path / "out" / session.name / "temporal" / "right.mp4")[1]))
    assert psnr(*results) > 35
    assert psnr(results[0][lenses], results[1][lenses]) > 30
