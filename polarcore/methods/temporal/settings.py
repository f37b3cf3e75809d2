"""Settings of the temporal method. Each switch turns one idea off, for ablation."""

from pydantic import BaseModel, ConfigDict, Field


class TemporalSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    iterations: int = Field(2, ge=2, le=8, description="EM rounds")
    lens_shape: bool = Field(True, description="learn each lens's warp from the whole clip; off: one shift")
    pooled_scale: bool = Field(True, description="fit the scale to many frames; off: to each frame's edges")
    eye_prior: bool = Field(True, description="let neighbouring frames inform the eye")
    spatial_fill: bool = Field(True, description="fill poorly measured pixels from their surroundings")
    check_mapping: bool = Field(True, description="distrust places where the subtraction leaves no likely eye")
    leak: bool = Field(True, description="allow for the eye's leak into the blocked view")
