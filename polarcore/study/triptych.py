"""Three labelled panels side by side, put together on the encoder's own planes."""

from collections.abc import Sequence

import cv2
import numpy as np

from polarcore.media.pixels import Planes, to_output_planes

GREY = 40  # the ranking page's background
MACROBLOCK = 16


class Triptych:
    """The layout for panels of one size. Cells are whole macroblocks, so the codec treats every position alike."""

    def __init__(self, width: int, height: int) -> None:
        self._cell_width = _whole_blocks(width + 8)
        self._margin = (self._cell_width - width) // 4 * 2
        self._strip = min(_whole_blocks(width // 14), 3 * MACROBLOCK)
        self.size = 3 * self._cell_width, self._strip + height

    def cell(self, panel: np.ndarray) -> Planes:
        """An RGB panel with its margins."""
        right = self._cell_width - panel.shape[1] - self._margin
        return to_output_planes(
            cv2.copyMakeBorder(panel, 0, 0, self._margin, right, cv2.BORDER_CONSTANT, value=[GREY] * 3)
        )

    def heading(self, labels: Sequence[str]) -> Planes:
        """The strip of three labels, all in the largest size at which the longest fits."""
        font, size = cv2.FontFace("sans"), self._strip * 2 // 3
        longest = max(cv2.getTextSize((0, 0), label, (0, 0), font, size)[2] for label in labels)
        size = max(1, min(size, size * (self._cell_width - 8) // max(longest, 1)))
        strip = np.full((self._strip, self.size[0], 3), GREY, np.uint8)
        for index, label in enumerate(labels):
            width = cv2.getTextSize((0, 0), label, (0, 0), font, size)[2]
            corner = (index * self._cell_width + (self._cell_width - width) // 2, self._strip // 2 + size * 3 // 8)
            cv2.putText(strip, label, corner, (240, 240, 240), font, size)
        return to_output_planes(strip)


def assemble(heading: Planes, cells: Sequence[Planes]) -> Planes:
    """One frame, from a heading and three cells."""
    return tuple(np.block([[top], list(row)]) for top, *row in zip(heading, *cells, strict=True))


def _whole_blocks(pixels: int) -> int:
    return -(-max(pixels, 1) // MACROBLOCK) * MACROBLOCK
