"""The layers of one stored frame, rebuilt for looking at."""

import json
from functools import lru_cache

import cv2
import numpy as np

from polarcore.enhance.footage import read_lens, read_points
from polarcore.enhance.rig import Rig
from polarcore.model.stacks import pixel_positions, read_at
from polarcore.stages.enhance import stored_patch_size
from polarcore.stages.paired import read_footage, read_rows
from polarcore.store import layout
from polarcore.store.store import Store


def frame_layers(store: Store, label: str, frame: int, eye: int) -> dict[str, np.ndarray]:
    """The model's variables on the lens grid, in linear light as recorded, for a frame in which the eye is usable."""
    group = layout.result(label)
    rig = _rig(json.dumps(store.attrs(group)["rig"]))
    grid, view = rig.optics.grids[eye], rig.optics.clear_view(eye)
    footage = read_footage(store, read_rows(store, frame, frame + 1), stored_patch_size(store, label))
    clip = read_lens(footage, rig.optics, eye, range(1), rig.parallax[eye]).clip

    def stored(name: str, index: int = eye) -> np.ndarray:
        return store.read(group, name, frame, frame + 1)[0, index]

    scale, disparity = (cv2.resize(stored(name), grid.shape[::-1]) for name in ("scale_field", "disparity_field"))
    code = stored("patch", view)[..., :3] / np.float32(255)
    delivered = read_points(code, footage.homographies(grid, range(1), view, eye)[0], grid.on_glass, cv2.INTER_CUBIC)
    layers = {
        "composite": clip.composite[0],
        "reflection": clip.reflection[0],
        "warped": read_at(clip.reflection[0], pixel_positions(grid.shape) + np.nan_to_num(disparity)),
        "eye": cv2.transform(rig.optics.curves[view].to_light(delivered), np.linalg.inv(rig.deliver[view])),
        "unobserved": stored("unobserved"),
        "confidence": stored("confidence") / np.float32(255),
    }
    for layer in layers.values():
        layer[grid.depth < 0] = 0
    return {**layers, "scale": scale, "disparity": disparity}


@lru_cache(maxsize=2)
def _rig(text: str) -> Rig:
    """Kept between calls, since its grids take a while to lay out."""
    return Rig.from_json(json.loads(text))
