"""The layers of one stored frame, rebuilt for looking at."""

import cv2
import numpy as np

from polarcore.enhance.footage import read_lens, read_points
from polarcore.model.stacks import pixel_positions, read_at
from polarcore.store import layout
from polarcore.store.patches import stored_patch_size, stored_rig
from polarcore.store.store import Store
from polarcore.store.timeline import read_footage, read_rows


def frame_layers(store: Store, label: str, frame: int, eye: int) -> dict[str, np.ndarray]:
    """The model's variables on the lens grid, in linear light as recorded, for a frame in which the eye is usable.

    "pixel" is each grid point's place (view, v, u, xy) in the views' frames. What a method has no part in is NaN.
    """
    group = layout.result(label)
    rig, names = stored_rig(store.attrs(group)), store.names(group)
    grid, view = rig.optics.grids[eye], rig.optics.clear_view(eye)
    footage = read_footage(store, read_rows(store, frame, frame + 1), stored_patch_size(store, label))
    clip, positions = read_lens(footage, rig.optics, eye, range(1), rig.parallax[eye]).clip, pixel_positions(grid.shape)

    def stored(name: str, absent: np.ndarray) -> np.ndarray:
        return store.read(group, name, frame, frame + 1)[0, eye] if name in names else absent

    if "recovered" in names:
        recovered = store.read(group, "recovered", frame, frame + 1)[0, eye].astype(np.float32)
    else:  # Format 1, or videos made elsewhere: it is read back from the delivered picture.
        code = store.read(group, "patch", frame, frame + 1)[0, view, ..., :3] / np.float32(255)
        seen = read_points(code, footage.homographies(grid, range(1), view, eye)[0], grid.on_glass, cv2.INTER_CUBIC)
        recovered = cv2.transform(rig.optics.curves[view].delivered.to_light(seen), np.linalg.inv(rig.deliver[view]))
    unknown = np.full((1, 1, 3), np.nan, np.float32)
    scale = cv2.resize(stored("scale_field", unknown), grid.shape[::-1])
    disparity = cv2.resize(stored("disparity_field", unknown[..., :2]), grid.shape[::-1])
    layers = {
        "composite": clip.composite[0],
        "reflection": clip.reflection[0],
        "warped": read_at(clip.reflection[0], positions + np.nan_to_num(disparity)),
        "transmission": cv2.transform(recovered, rig.passage(eye)),
        "eye": recovered,
        "unobserved": stored("unobserved", np.zeros(grid.shape, bool)),
        "confidence": stored("confidence", np.zeros(grid.shape, np.uint8)) / np.float32(255),
    }
    for layer in layers.values():
        layer[grid.depth < 0] = 0
    pixel = [cv2.perspectiveTransform(positions, to_frame) for to_frame in grid.homography(footage.outlines[0, :, eye])]
    return {**layers, "scale": scale, "disparity": disparity, "glass": grid.glass, "pixel": np.array(pixel)}
