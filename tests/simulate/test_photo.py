import cv2
import numpy as np
import pytest
import rigs
from skimage.data import astronaut

from polarcore.errors import InputError
from polarcore.media.writer import VideoWriter
from polarcore.simulate.photo import PhotoFace
from polarcore.simulate.pupils import find_pupils
from polarcore.simulate.record import write_session
from polarcore.simulate.rig import Rig

PUPILS = (203, 101, 247, 104)  # in NASA's public-domain portrait, which scikit-image ships


def test_pupils_are_found_in_a_portrait_and_not_in_a_wall():
    assert find_pupils(astronaut()).ravel() == pytest.approx(PUPILS, abs=3)
    assert find_pupils(np.full((300, 400, 3), 180, np.uint8)) is None


def test_the_given_eyes_end_up_behind_the_lenses(tmp_path):
    picture = np.full((400, 300, 3), 120, np.uint8)
    for pupil in ((100, 150), (190, 170)):
        cv2.circle(picture, pupil, 4, (0, 0, 255), -1)
    cv2.imwrite(str(tmp_path / "face.png"), picture)
    rig = Rig(rigs.scene(face=tmp_path / "face.png", eyes=(190, 170, 100, 150), motion=0))
    truth = rig.shot(0, 0).truth
    red = ((truth[..., 0] > 200) & (truth[..., 1] < 60)).astype(np.uint8)
    spots = np.array(sorted(cv2.connectedComponentsWithStats(red)[3][1:].tolist()))
    assert spots == pytest.approx(rig.outlines[0, 0].mean(1), abs=6)


def test_a_clip_plays_back_and_forth_with_its_face_held_still(tmp_path):
    with VideoWriter(tmp_path / "face.mp4", 512, 512, 10, crf=8) as writer:
        for step in range(4):
            image = astronaut()
            image[140:152, 210:238] = 60 * step
            writer.write_rgb(np.roll(image, (2 * step, 3 * step), (0, 1)))
    face = PhotoFace(tmp_path / "face.mp4", PUPILS, 1)
    pictures = np.array([face.picture(step / 10, 1, (0, 0))[..., 1].astype(float) for step in range(6)])
    eyes, mouth = (face.sheet.part(*bounds)[1] for bounds in ((-45, -12, 45, 12), (-5, 59, 5, 65)))
    assert np.abs(eyes.of(pictures[3] - pictures[0])).mean() < 4
    assert [mouth.of(picture).mean() for picture in pictures] == pytest.approx([0, 60, 120, 180, 120, 60], abs=6)


@pytest.mark.parametrize(("name", "size"), [("room.hdr", (64, 128)), ("salón.png", (90, 120))])
def test_the_lenses_mirror_the_given_room(tmp_path, name, size):
    green = np.full((*size, 3), (5, 200, 5), np.float32 if name.endswith("hdr") else np.uint8)
    cv2.imencode(name[-4:], green)[1].tofile(tmp_path / name)
    rig = Rig(rigs.scene(room=tmp_path / name, screen=False, leak=0, noise=0))
    x, y = rig.outlines[0, 0, 1].mean(0).astype(int)
    red, green, blue = rig.shot(0, 0).image[y, x]
    assert green > 70 and max(red, blue) < 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"face": "wall.png"}, "no upright face"),
        ({"face": "wall.png", "eyes": (10, 10, 500, 10)}, "must lie in the 100x100 picture"),
        ({"face": "absent.png"}, "no such file"),
        ({"room": "notes.txt"}, "not a picture"),
    ],
)
def test_a_useless_picture_is_refused_before_anything_is_written(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("wall.png", np.full((100, 100, 3), 99, np.uint8))
    (tmp_path / "notes.txt").write_text("a room")
    with pytest.raises(InputError, match=cause):
        write_session(rigs.scene(**options), tmp_path / "out")
    assert not (tmp_path / "out").exists()
