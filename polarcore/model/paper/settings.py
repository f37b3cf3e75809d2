"""The weights that the paper's inference leaves open."""

from pydantic import BaseModel, ConfigDict, Field


class PaperSettings(BaseModel):
    """Settings of `--method paper`. Levels are in linear light with scene white at 255."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    iterations: int = Field(3, ge=1, le=20, description="Most rounds of the EM.")
    tolerance: float = Field(0.5, ge=0, le=255, description="Stop when the eye changes by less than this RMS level.")
    potts: float = Field(300.0, ge=0, le=1e6, description="Cost of a change of disparity between neighbours (Eq. 12).")
