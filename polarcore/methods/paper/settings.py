"""The weights that the paper's inference leaves open."""

from pydantic import BaseModel, ConfigDict, Field


class PaperSettings(BaseModel):
    """Settings of `--method paper`. Levels are in linear light with scene white at 255."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    iterations: int = Field(3, ge=1, le=20, description="Most rounds of the EM.")
    tolerance: float = Field(0.5, ge=0, le=255, description="Stop when the eye changes by less than this RMS level.")
    search: float = Field(0.4, gt=0, le=0.6, description="Largest disparity tried, as a share of the lens's width.")
    label_reach: int = Field(4, ge=0, le=16, description="Labels on each side of the lens's best shift, in pixels.")
    potts: float = Field(80.0, ge=0, le=1e6, description="Cost of a change of disparity between neighbours (Eq. 12).")
    ncc_power: float = Field(48.0, ge=0, le=256, description="Power of the correlations that weight Eq. 14.")
    scale_smoothness: float = Field(2e4, gt=0, le=1e9, description="lambda_R of Eq. 17: keeps the scale smooth.")
    scale_coupling: float = Field(0.02, ge=0, le=1e3, description="lambda_l of Eq. 17: holds the channels together.")
    scale_sigma: float = Field(200.0, gt=0, le=1e4, description="sigma of Eq. 18: the contrast that frees the scale.")
    continuity: float = Field(10.0, ge=0, le=1e4, description="lambda_S of Eq. 20: carries the reflection onwards.")
    noise: float = Field(1.0, gt=0, le=255, description="Deviation of each noise term where there is no glare.")
    glare_noise: float = Field(0.08, ge=0, le=1, description="What glare adds to that deviation, as a share of itself.")
