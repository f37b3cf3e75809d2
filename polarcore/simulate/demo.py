"""The demo's scene and its picture."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from polarcore.files import atomic
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import open_view
from polarcore.session.schema import SIDES
from polarcore.simulate.scene import Scene
from polarcore.simulate.score import read_truth

# Cinema glasses, and no outlines: the lenses are found as they would be in footage straight off the cameras.
SCENE = Scene(seed=1, frames=90, lens_pixels=120, skin=0.25, outlines=False)
PANEL = (600, 420)
REACH = 1.6  # a panel's width, in widths of the glasses
GAP, CAPTION = 8, 34
PAPER, INK = (245, 246, 248), (27, 35, 48)


def write_before_and_after(session: Path, result: Path, path: Path) -> None:
    """Both views of one frame with open eyes: as recorded, and under that as enhanced."""
    truth = read_truth(session)
    openness = truth["openness"].min(1)
    candidates = np.flatnonzero(openness == openness.max())
    index = int(candidates[len(candidates) // 2])
    step_x, step_y = PANEL[0] + GAP, PANEL[1] + CAPTION
    sheet = Image.new("RGB", (2 * step_x + GAP, 2 * step_y + GAP), PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(18)
    for row, (folder, title) in enumerate(((session, "as recorded (simulated)"), (result, "after polarcore"))):
        for view, side in enumerate(SIDES):
            x, y = GAP + view * step_x, CAPTION + row * step_y
            sheet.paste(
                Image.fromarray(_close_up(folder / f"{side}.mp4", index, truth["outlines"][index, view])), (x, y)
            )
            pen.text((x, y - 8), f"{side.title()} camera, {title}", INK, font, anchor="ls")
    with atomic(path) as partial:
        sheet.save(partial, "PNG")


def _close_up(video: Path, index: int, outlines: np.ndarray) -> np.ndarray:
    view = open_view(video)
    image = to_rgb8(next(view.frames(index)).planes, view.format)
    width = REACH * float(np.ptp(outlines[..., 0]))
    size = round(width), round(width * PANEL[1] / PANEL[0])
    x, y = outlines.mean((0, 1)).tolist()
    return cv2.resize(cv2.getRectSubPix(image, size, (x, y + 0.2 * size[1])), PANEL, interpolation=cv2.INTER_CUBIC)
