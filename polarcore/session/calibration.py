"""The calibration block of a session file, which may also be a file of its own."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from polarcore.session.typed import Typed

MAX_CONDITION = 1000


def _check_matrix(rows: list[list[float]]) -> list[list[float]]:
    if [len(row) for row in rows] != [3, 3, 3]:
        raise ValueError("expected three rows of three numbers, with a point as the decimal mark")
    largest, _, smallest = np.linalg.svd(rows, compute_uv=False)
    if smallest * MAX_CONDITION <= largest:
        raise ValueError("the matrix is singular, or nearly so, and cannot be inverted")
    if (np.sum(rows, axis=1) <= 0).any():
        raise ValueError("each row must add up to more than 0: it is the share of white light that passes")
    return rows


def _check_response(samples: list[float]) -> list[float]:
    if (np.diff(samples) < 0).any() or not 0 <= samples[0] < samples[-1] <= 1.001:
        raise ValueError("the values must rise from about 0 to about 1")
    return samples


Matrix = Annotated[list[list[float]], AfterValidator(_check_matrix)]
Response = Annotated[list[float], Field(min_length=2, max_length=65536), AfterValidator(_check_response)]


class CameraCalibration(Typed):
    """What is known of one camera. Anything left out is estimated from the footage."""

    t_g: Matrix | None = Field(default=None, description="What the camera's filter passes: 3x3, on linear RGB columns.")
    t_b: Matrix | None = Field(
        default=None, description="What a lens passes on top of that: 3x3, on linear RGB columns."
    )
    response: Response | None = Field(
        default=None, description="Linear light at evenly spaced code values from 0 to 1."
    )


class Calibration(CameraCalibration):
    """Values for both cameras, and any that differ for one."""

    left: CameraCalibration | None = Field(default=None, description="Values for the left camera alone.")
    right: CameraCalibration | None = Field(default=None, description="Values for the right camera alone.")

    def for_view(self, view: int) -> CameraCalibration:
        own = (self.left, self.right)[view] or CameraCalibration()
        return CameraCalibration(
            t_g=own.t_g or self.t_g, t_b=own.t_b or self.t_b, response=own.response or self.response
        )
