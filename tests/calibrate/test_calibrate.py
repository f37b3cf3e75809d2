"""Drawn charts, seen through known filters by a camera with a known curve."""

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from typer.testing import CliRunner

from polarcore.calibrate.chart import find_chart, read_chart, reference_codes
from polarcore.calibrate.fit import fit_camera
from polarcore.calibrate.grid import CENTRES, fit_grid
from polarcore.errors import InputError, PolarcoreError
from polarcore.flows.cli import app
from polarcore.media.writer import VideoWriter
from polarcore.model.colour import Curve
from polarcore.session.calibration import Calibration
from polarcore.session.load import load_session
from polarcore.session.typed import read_model

T_G = np.array([[0.39, 0.03, 0.0], [0.01, 0.42, 0.04], [0.0, 0.01, 0.34]])
T_B = np.array([[0.62, 0.0, 0.04], [0.04, 0.68, 0.02], [0.01, 0.0, 0.58]])
SRGB = Curve.named("srgb")
PATCHES = SRGB.to_light(reference_codes())


def contrasty(light):
    code = SRGB.to_code(light)
    return 0.55 * code + 0.45 * code**2 * (3 - 2 * code)


def photograph(matrix, *, encode=SRGB.to_code, patches=PATCHES, angle=5, seed=0):
    scene = np.full((480, 640, 3), 0.25, np.float32)
    scene[115:365, 135:505] = 0.015
    for colour, (row, column) in zip(patches, np.ndindex(4, 6), strict=True):
        scene[125 + 60 * row :, 145 + 60 * column :][:50, :50] = colour
    turn = cv2.getRotationMatrix2D((320, 240), angle + 2 * seed, 1)
    light = cv2.GaussianBlur(cv2.warpAffine(scene, turn, (640, 480), borderMode=cv2.BORDER_REPLICATE), (0, 0), 0.8)
    code = 255 * encode((light @ matrix.T).clip(0, 1)) + np.random.default_rng(seed).normal(0, 1.5, scene.shape)
    return code.round().clip(0, 255).astype(np.uint8)


def shoot(folder, *, t_g=T_G, exposures=(0.85,) * 3, settings=({},) * 3, **options):
    folder.mkdir(exist_ok=True)
    paths = [folder / name for name in ("bare.jpg", "filtré.jpg", "filter and $lens$.JPG")]
    for seed, matrix in enumerate((np.eye(3), t_g, T_B @ t_g)):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[key]: value for key, value in settings[seed].items()})
        Image.fromarray(photograph(matrix * exposures[seed], seed=seed, **options)).save(
            paths[seed], quality=92, exif=exif
        )
    return paths


def assert_recovered(fit):
    np.testing.assert_allclose(fit.t_g.matrix, T_G, atol=0.02)
    np.testing.assert_allclose(fit.t_b.matrix, T_B, atol=0.02)


@pytest.mark.parametrize("flare", [0, 0.015])
def test_matrices_come_back_and_flare_is_not_taken_for_a_curve(tmp_path, flare):
    fit = fit_camera(*shoot(tmp_path, patches=PATCHES + flare))
    assert_recovered(fit)
    assert fit.response is None
    assert fit.t_g.rms < 1
    assert not fit.warnings


@pytest.mark.parametrize("encode", [contrasty, Curve.named("bt709").to_code, lambda light: light ** (1 / 1.8)])
def test_an_untagged_curve_is_found_from_the_greys(tmp_path, encode):
    paths = shoot(tmp_path, encode=encode)
    fit = fit_camera(*paths)
    assert_recovered(fit)
    light = np.geomspace(0.02, 0.7, 20)
    ratio = fit.response.to_light(encode(light)) / light
    assert ratio.max() / ratio.min() < 1.08
    assert np.abs(fit_camera(*paths, response=False).t_g.matrix - T_G).max() > 0.02


def test_exif_undoes_changes_of_shutter_gain_and_aperture(tmp_path):
    settings = [
        {"ExposureTime": time, "ISOSpeedRatings": iso, "FNumber": aperture}
        for time, iso, aperture in [(0.01, 100, 4.0), (0.02, 100, 4.0), (0.005, 200, 2.0)]
    ]
    assert_recovered(fit_camera(*shoot(tmp_path, exposures=(0.8, 1.6, 3.2), settings=settings)))


def test_exif_that_cannot_be_compared_is_reported(tmp_path):
    fit = fit_camera(*shoot(tmp_path, settings=[{"ExposureTime": 0.01, "WhiteBalance": 0}] * 2 + [{"FNumber": 0.0}]))
    assert_recovered(fit)
    assert sum("lacks an exposure setting" in warning for warning in fit.warnings) == 1
    assert sum("white balance" in warning for warning in fit.warnings) == 2


def test_clipped_patches_are_left_out(tmp_path):
    fit = fit_camera(*shoot(tmp_path, exposures=(1.9,) * 3))
    assert_recovered(fit)
    assert not fit.t_g.used[(PATCHES * 1.9 > 1).any(axis=1)].any()
    assert fit.t_b.used[18]


def test_a_highlight_on_one_patch_does_not_bend_the_fit(tmp_path):
    paths = shoot(tmp_path)
    Image.fromarray(photograph(0.85 * T_B @ T_G, patches=PATCHES + 0.2 * (np.arange(24) == 7)[:, None])).save(paths[2])
    fit = fit_camera(*paths)
    assert_recovered(fit)
    assert fit.t_b.errors.argmax() == 7


def test_clips_serve_as_well_as_photos(tmp_path):
    paths = [tmp_path / f"{number}.mp4" for number in range(3)]
    for path, matrix in zip(paths, (np.eye(3), T_G, T_B @ T_G), strict=True):
        with VideoWriter(path, 640, 480, 30) as writer:
            writer.write_rgb(np.full((480, 640, 3), 90, np.uint8))
            for seed in range(2):
                writer.write_rgb(photograph(0.85 * matrix, seed=seed))
    assert_recovered(fit_camera(*paths))


@pytest.mark.parametrize("angle", [0, 90, 200])
@pytest.mark.parametrize("step", [1, -1], ids=["plain", "mirrored"])
def test_chart_is_read_in_order_however_it_is_held(angle, step):
    chart = find_chart(photograph(np.eye(3), angle=angle)[:, ::step].astype(np.float32) / 255)
    np.testing.assert_allclose(chart.codes, reference_codes(), atol=0.01)


DRAWN_CENTRES = CENTRES * 60 + (169.5, 149.5)


@pytest.mark.parametrize(
    "error", [(0.4, 0), (-0.3, 0.3), 0.13 * (CENTRES - (2.5, 1.5))], ids=["beside", "aslant", "wide"]
)
def test_a_grid_beside_the_patches_is_settled_on_them(error):
    image = photograph(np.eye(3), angle=0).astype(np.float32) / 255
    chart = read_chart(image, fit_grid(DRAWN_CENTRES + 60 * np.array(error)))
    np.testing.assert_allclose(chart.corners.mean(axis=1), DRAWN_CENTRES, atol=3)
    np.testing.assert_allclose(chart.codes, reference_codes(), atol=0.01)


@pytest.mark.parametrize("error", [(1, 0), (0, -1), -0.4 * CENTRES * (1, 0)], ids=["a column", "a row", "narrow"])
def test_a_grid_that_cannot_be_settled_is_not_trusted(error):
    image = photograph(np.eye(3), angle=0).astype(np.float32) / 255
    assert read_chart(image, fit_grid(DRAWN_CENTRES + 60 * np.array(error))) is None


def test_every_unusable_shot_is_named(tmp_path):
    Image.new("RGB", (320, 240), "grey").save(tmp_path / "wall.png")
    (tmp_path / "empty.mp4").touch()
    with pytest.raises(PolarcoreError, match=r"(?s)wall.png: no 24-patch.*gone.jpg: no such.*empty.mp4: .*empty"):
        fit_camera(tmp_path / "wall.png", tmp_path / "gone.jpg", tmp_path / "empty.mp4")


@pytest.mark.parametrize(
    ("exposures", "cause"),
    [((0.4, 1.1, 1.7), "must darken"), ((0.85, 0.85, 0.1), "not the dark one"), ((5, 5, 5), "patches are clipped")],
)
def test_shots_that_no_filter_explains_are_refused(tmp_path, exposures, cause):
    with pytest.raises(InputError, match=cause):
        fit_camera(*shoot(tmp_path, exposures=exposures))


def run(*arguments):
    return CliRunner().invoke(app, ["calibrate", *map(str, arguments)], catch_exceptions=False)


def test_command_writes_a_file_that_sessions_read(tmp_path):
    left, right = shoot(tmp_path / "left"), shoot(tmp_path / "right", t_g=1.15 * T_G, encode=contrasty)
    out = tmp_path / "rig.yaml"
    assert "T_g passes 4" in run(*left, "--out", out).output
    np.testing.assert_allclose(read_model(out, Calibration).for_view(1).t_g, T_G, atol=0.02)

    run(*left, "--right", *right, "--out", out)
    calibration = read_model(out, Calibration)
    np.testing.assert_allclose(calibration.for_view(1).t_g, 1.15 * T_G, atol=0.02)
    assert calibration.for_view(0).response is None
    assert len(calibration.for_view(1).response) == 256
    assert cv2.imread(str(tmp_path / "rig.yaml.png")).std() > 20


def test_the_line_that_it_prints_works_in_a_session_elsewhere(tmp_path):
    line = run(*shoot(tmp_path), "--out", tmp_path / "rig #2: Zoë.yaml").output.splitlines()[-1]
    (tmp_path / "take").mkdir()
    (tmp_path / "take" / "session.yaml").write_text(line, encoding="utf-8")
    session = load_session(tmp_path / "take", need_footage=False)
    np.testing.assert_allclose(session.calibration.for_view(0).t_g, T_G, atol=0.02)


def test_command_replaces_no_other_file(tmp_path):
    (session := tmp_path / "session.yaml").write_text("left: a.mp4\n")
    with pytest.raises(InputError, match="not written by"):
        run(*shoot(tmp_path), "--out", session)
    assert session.read_text() == "left: a.mp4\n"
