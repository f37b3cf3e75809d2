"""Where a mapping has failed: what it leaves of the composite looks like no eye.

That happens where the room has depths that a smooth warp cannot follow, and where a screen changed between the two
shots. Stacks are small grey pictures, in units of the skin's brightness.
"""

import cv2
import numpy as np

from polarcore.model.stacks import blurred

EDGE_MARGIN = 4.0  # times the eye's usual edge energy that a blink or a glance may reach
FAINT_EDGE = 0.045
CODEC_SHARE = 0.05  # of the reflection's edge energy, which even a perfect mapping leaves
NEGATIVE = 0.04  # how far below black noise may go
DAZZLING = 14.5  # glare under which the scale's small errors outweigh the eye
STRICTNESS = 30.0
FLASH, FLASH_WEIGHT = 0.13, 100.0  # how much brighter than both its neighbours a frame may be
STAIN, STAIN_WEIGHT = 0.4, 3.0  # how far a broad patch may be from its usual brightness
STAINING = 0.5  # glare from which on a wrong scale can do that
USUAL_FRAMES = 18  # over which the usual eye is taken that a flash must outshine
PLAIN = 0.5  # size of an eye's edges up to which these limits hold as they are
OWN_CHANGE = 4.0  # what FLASH and STAIN grow by, for each unit beyond that
GLANCE = 7  # pixels over which the whites move


def usual_edges(eye: np.ndarray) -> np.ndarray:
    """How strong the eye's own edges are around each place, from the frames in which glare leaves least there."""
    energy = np.quantile(_edge_energy(eye[:: len(eye) // 16 + 1]), 0.25, axis=0)
    return cv2.dilate(energy.astype(np.float32), np.ones((5, 5), np.uint8))


def agreement(
    eye: np.ndarray, glare: np.ndarray, usual: np.ndarray, seen: np.ndarray, window: np.ndarray
) -> np.ndarray:
    """1 where subtracting `glare` left a likely `eye`; towards 0 near negative light, or edges like the glare's."""
    # Against dark skin the eye's whites are many units bright: a glance changes as much, and they outshine more glare.
    own = np.maximum(np.sqrt(blurred(cv2.dilate(usual, np.ones((GLANCE, GLANCE), np.uint8)), 3.0)) - PLAIN, 0)
    mirrored, allowed = _edge_energy(glare), EDGE_MARGIN * (usual + np.square(own))
    edges = np.minimum(_edge_energy(eye) - allowed, 2 * mirrored) - CODEC_SHARE * mirrored - FAINT_EDGE**2
    wrong = edges.clip(0) + 2 * np.square((eye + NEGATIVE).clip(None, 0))
    wrong += np.square(np.square(glare / (DAZZLING * (1 + own))))
    nearby = np.square(blurred(glare, 3.0))
    wrong += FLASH_WEIGHT * np.minimum(np.square((_flashes(eye) - FLASH - OWN_CHANGE * own).clip(0)), 4 * nearby)
    stains = np.square((_stains(eye, nearby, window) - STAIN - OWN_CHANGE * own).clip(0))
    wrong += STAIN_WEIGHT * np.minimum(stains, 0.1 * (nearby - STAINING**2).clip(0))
    return 1 / (1 + STRICTNESS * blurred(wrong * seen, 3.0))


def _flashes(eye: np.ndarray) -> np.ndarray:
    """The light that is in one frame only. A blink lasts longer, and a movement has its light nearby."""
    eye = blurred(eye, 1.0)
    # Nor is the usual eye a flash, when it opens in the last frame or between two blinks.
    brightest = np.pad(eye, ((1, 1), (0, 0), (0, 0)), mode="reflect")
    brightest = np.maximum(brightest[2:], brightest[:-2])
    for part in np.array_split(np.arange(len(eye)), len(eye) // USUAL_FRAMES + 1):
        brightest[part] = np.maximum(brightest[part], np.median(eye[part[::3]], 0))
    beside = [cv2.dilate(picture, np.ones((5, 5), np.uint8)) for picture in brightest]
    return eye - beside


def _stains(eye: np.ndarray, squared_glare: np.ndarray, window: np.ndarray) -> np.ndarray:
    """How far broad patches are from what they are in those frames of their `window` with least glare."""
    eye = blurred(eye, 3.0)
    weight = 1 / (0.1 + np.square(squared_glare))
    usual = np.tensordot(window, weight * eye, 1) / np.tensordot(window, weight, 1)
    return np.abs(eye - usual)


def _edge_energy(stack: np.ndarray) -> np.ndarray:
    return blurred(np.square(stack - blurred(stack, 1.5)), 1.5)
