"""Results with known faults get the scores that arithmetic gives."""

import json

import cv2
import numpy as np
import pytest
import rigs
from PIL import Image
from typer.testing import CliRunner

from polarcore.errors import InputError
from polarcore.flows.cli import app
from polarcore.simulate.demo import PANEL, write_before_and_after
from polarcore.simulate.encode import lossless_video
from polarcore.simulate.score import score
from polarcore.simulate.sensor import LIGHT_OF_BYTE, light_to_srgb

SHORT = {"frames": 6}


def result_with(folder, fault, **options):
    """The wanted result, but for `fault(view, frame, lens)` levels added around each lens."""
    clip = rigs.clip(**options)
    for view, side in enumerate(("left", "right")):
        with lossless_video(folder / f"{side}.mp4", 480, 270, 30) as write:
            for frame, source in enumerate(clip.images[:, view]):
                image = 255 * light_to_srgb(LIGHT_OF_BYTE[source] @ np.linalg.inv(clip.rig.t_g).T)
                window = clip.rig.truth_windows[view]
                window.of(image)[:] = window.of(clip.wanted[frame, view])
                for lens, outline in enumerate(clip.outlines[frame, view].round().astype(np.int32)):
                    image += fault(view, frame, lens) * cv2.fillPoly(np.zeros_like(image), [outline], (1, 1, 1))
                write(image.round().clip(0, 255).astype(np.uint8))
    return folder


def test_a_steady_stain_costs_decibels_but_does_not_flicker(tmp_path):
    result = result_with(tmp_path, lambda view, frame, lens: 5 if view == lens else 10, **SHORT)
    output = CliRunner().invoke(app, ["score", str(rigs.session(**SHORT)), str(result)]).stdout
    figures = json.loads(output)
    assert (figures["eye"], figures["blocked"]) == pytest.approx(20 * np.log10([255 / 5, 255 / 10]), abs=0.05)
    stained = 3 / 7  # of the seam's width
    assert figures["seam"] == pytest.approx(10 * np.log10(255**2 / (stained * (5**2 + 10**2) / 2)), abs=0.5)
    assert figures["around"] > 100 and figures["frame"] > 35
    assert figures["flicker"] < 0.05 and 0.98 < figures["ssim"] < 1
    assert figures["lost"] == 0 and figures["detail"] == pytest.approx(1, abs=0.01) and figures["colour"] < 0.5


def test_a_dark_lens_is_lost_and_a_tinted_one_has_the_wrong_colour(tmp_path):
    def fault(view, frame, lens):
        return np.array([10, 0, 0]) if view == lens else -60 * (frame < 3)

    figures = score(rigs.session(**SHORT), result_with(tmp_path, fault, **SHORT))
    assert figures["lost"] == 0.25 and 3 < figures["colour"] < 5


def test_one_bad_frame_shows_as_worst_and_as_flicker(tmp_path):
    figures = score(rigs.session(**SHORT), result_with(tmp_path, lambda view, frame, lens: 10 * (frame == 3), **SHORT))
    assert figures["eye"] - figures["worst"] == pytest.approx(10 * np.log10(6), abs=0.05)
    assert figures["flicker"] == pytest.approx(10 * np.sqrt(2 / 5), rel=0.08)


def test_frames_with_no_partner_or_no_lenses_are_left_out(tmp_path):
    options = {"frames": 12, "head_start": 2, "events": [("leave", 4, 9)]}
    unusable = [{0, 1, 5, 6, 7, 8}, {3, 4, 5, 6, 10, 11}]
    result = result_with(tmp_path, lambda view, frame, lens: 40 * (frame in unusable[view]), **options)
    figures = score(rigs.session(**options), result)
    assert figures["worst"] > 100 and figures["flicker"] == 0


def test_what_cannot_be_scored_is_named(tmp_path):
    with pytest.raises(InputError, match="no truth"):
        score(tmp_path, tmp_path)
    with pytest.raises(InputError, match=r"left\.mp4: has 6 frames of 480x270, but .* 24 frames"):
        score(rigs.session(), rigs.session(**SHORT))
    with pytest.raises(InputError, match="nothing to score"):
        score(*[rigs.session(glasses=False, frames=4)] * 2)


def test_the_demos_picture_has_the_recording_above_the_result(tmp_path):
    write_before_and_after(rigs.session(**SHORT), result_with(tmp_path, lambda *_: 0, **SHORT), tmp_path / "both.png")
    picture = np.asarray(Image.open(tmp_path / "both.png"))
    dark_lens_before, after = (picture[top + 100 : top + 150, 380:440].mean() for top in (34, 68 + PANEL[1]))
    assert after > 1.5 * dark_lens_before
