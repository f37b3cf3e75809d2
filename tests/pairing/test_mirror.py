import cv2
import numpy as np
import pytest
import rigs
from footage import write_video
from skimage import data

from polarcore.errors import InputError
from polarcore.glasses.find import find_glasses
from polarcore.media.view import open_view
from polarcore.pairing.mirror import find_flip, refuse_flipped
from polarcore.session.load import load_session
from polarcore.session.views import open_views

SCENE = data.astronaut()
LEFT, RIGHT = SCENE[:288, :448], SCENE[4:292, 40:488] // 2


@pytest.mark.parametrize(("axes", "flip"), [((), None), (1, "hflip"), (0, "vflip"), ((0, 1), "hflip,vflip")])
def test_the_flip_is_told_from_the_pictures(axes, flip):
    assert find_flip(LEFT[..., 1], np.flip(RIGHT[..., 1], axes)) == flip


def test_symmetric_blank_and_unrelated_pictures_are_not_called_flipped():
    symmetric = np.hstack([LEFT[..., 1], LEFT[:, ::-1, 1]])
    assert find_flip(symmetric, np.roll(symmetric, 20, axis=1)) is None
    assert find_flip(LEFT[..., 1], np.zeros((288, 448), np.uint8)) is None
    assert find_flip(LEFT[..., 1], cv2.resize(data.camera(), (448, 288))) is None


def test_a_mirrored_camera_is_named_before_the_glasses_are_sought(tmp_path):
    left, right = rigs.clip().images[0]
    write_video(tmp_path / "left.mp4", [left])
    write_video(tmp_path / "right.mp4", [right[:, ::-1]])
    session = load_session(tmp_path)
    with pytest.raises(InputError, match="is mirrored"):
        find_glasses(open_views(session), session)


def test_the_refusal_names_both_files_and_the_remedy(tmp_path):
    views = [
        open_view(write_video(tmp_path / name, [image])) for name, image in (("a.mp4", LEFT), ("b.mp4", RIGHT[:, ::-1]))
    ]
    with pytest.raises(InputError, match=r"one of a.mp4 and b.mp4 is mirrored.* -vf hflip "):
        refuse_flipped(views, tmp_path)
