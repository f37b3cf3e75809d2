"""Settings of the temporal method: switches that turn one idea off, for ablation, and the priors."""

from pydantic import BaseModel, ConfigDict, Field


class TemporalSettings(BaseModel):
    """Distances are in cells, of which a lens's grid has 18 across."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    iterations: int = Field(2, ge=1, le=8, description="EM rounds")
    lens_shape: bool = Field(True, description="learn each lens's warp from the whole clip; off: one shift")
    pooled_scale: bool = Field(True, description="fit the scale to many frames; off: to each frame's edges")
    eye_prior: bool = Field(True, description="let other frames inform the eye")
    spatial_fill: bool = Field(True, description="flatten detail that stays uncertain")
    check_mapping: bool = Field(True, description="replace outliers of the subtraction")
    leak: bool = Field(True, description="allow for the eye's leak into the blocked view")

    warp_spread: float = Field(0.45, gt=0, le=10, description="cells by which a frame's warp leaves the usual one")
    warp_memory: float = Field(1.0, gt=0, le=60, description="seconds over which that departure is forgotten")
    depth_spread: float = Field(0.25, gt=0, le=10, description="cells by which a near object shifts one cell's warp")
    face_spread: float = Field(0.8, gt=0, le=10, description="cells by which the face moves behind the glasses")
    face_memory: float = Field(0.6, gt=0, le=60, description="seconds over which that movement is forgotten")
    scale_spread: float = Field(0.35, gt=0, le=10, description="how far the scale leaves its usual value")
    tint_spread: float = Field(0.12, gt=0, le=10, description="how far one channel's scale leaves the others'")
    glare_error: float = Field(0.1, gt=0, le=10, description="share of the glare that subtraction gets wrong")
    reach: float = Field(2.1, gt=0, le=60, description="seconds on each side that inform the scale and the usual eye")
