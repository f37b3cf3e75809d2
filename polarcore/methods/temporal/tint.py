"""What each channel adds to the scale, fitted to the colour that subtraction leaves behind the lens.

Codecs keep colour only in broad patches, so edges and quick changes, which measure the grey scale, mislead about
this. Two slow things do not: a place on the face keeps its hue while the glare over it changes, and most of what lies
behind a lens has the hue of the skin around it. Colour here is red and blue beyond skin of the same brightness.
"""

import numpy as np

from polarcore.methods.temporal.scale import TERMS, scale_terms
from polarcore.model.colour import LUMA

SPREAD = np.array([0.15, 0.1, 0.1, 0.035, 0.035, 0.035, 0.012, 0.012, 0.012, 0.012])  # of each term's weight
GREY_DOUBT = 0.03  # of that, for what the grey scale may still be out by
HUE = np.array([0.04, 0.03])  # by how much the skin behind a lens differs from that around it, against its brightness
LOCAL_HUE = np.array([0.10, 0.06])  # the same for one cell
CHANGE = np.array([0.04, 0.03])  # by how much a cell's colour varies without any glare, and for each unit of glare
LOCAL_WEIGHT, CHANGE_WEIGHT = 0.1, 0.03  # cells and frames repeat each other's errors
OUTLIER = 10.0  # squared misfit, in variances, at which an observation counts half
ROUNDS = 3


def opponent_colours(skin: np.ndarray) -> np.ndarray:
    """Brightness, and red and blue beyond skin of that brightness: shading on skin then has no colour to lose."""
    hue = skin / (skin @ LUMA)
    return np.array([LUMA, np.eye(3)[0] - hue[0] * LUMA, np.eye(3)[2] - hue[2] * LUMA]) / (skin @ LUMA)


def fit_tint(composite: np.ndarray, warped: np.ndarray, scales: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """The weights (channel, term), from cells (frame, row, column, 3) that are NaN where they are not wholly seen."""
    colours, cells = opponent_colours(skin), composite.shape[1:3]
    eye = ((composite - scales[..., None] * warped) @ colours.T).reshape(len(composite), -1, 3)
    warped = warped.reshape(eye.shape)
    seen = np.isfinite(eye[..., :1])
    count = np.maximum(seen.sum(0), 1)
    eye, warped = np.where(seen, eye, 0), np.where(seen, warped, 0)
    rows = np.einsum("kc,fpc,pt->fpkct", colours[1:], warped, scale_terms(cells)).reshape(*eye.shape[:2], 2, -1)
    usual_eye, usual_rows = eye.sum(0) / count, rows.sum(0) / count[..., None]
    brightness = usual_eye[:, :1].clip(0.3)
    glare = warped @ colours[0]
    # The last two unknowns are the hue of this lens's skin.
    equations = [
        (
            np.concatenate([usual_rows, brightness[..., None] * np.eye(2)], -1),
            usual_eye[:, 1:],
            np.square(LOCAL_HUE * brightness),
            LOCAL_WEIGHT * seen.mean(0),
        ),
        (
            np.pad(rows - usual_rows, ((0, 0),) * 3 + ((0, 2),)),
            (eye - usual_eye)[..., 1:],
            CHANGE**2 * (brightness + glare[..., None].clip(0)),
            CHANGE_WEIGHT * seen,
        ),
    ]
    colourless = np.eye(3) - LUMA
    spread = np.kron(colourless @ colourless.T + GREY_DOUBT**2, np.diag(SPREAD**2))
    precision = np.linalg.inv(
        np.block([[spread, np.zeros((3 * TERMS, 2))], [np.zeros((2, 3 * TERMS)), np.diag(HUE**2)]])
    )
    weights: np.ndarray = np.zeros(len(precision))
    for _ in range(ROUNDS):
        normal, pull = precision.copy(), np.zeros_like(weights)
        for a, b, variance, share in equations:
            weighted = (a * (share / (variance + np.square(a @ weights - b) / OUTLIER))[..., None]).reshape(b.size, -1)
            normal += weighted.T @ a.reshape(b.size, -1)
            pull += weighted.T @ b.ravel()
        weights = np.linalg.solve(normal, pull)
    return weights[:-2].reshape(3, TERMS)
