"""The largest footage that is accepted. Anything past these is refused before it is decoded."""

from pathlib import Path

from polarcore.errors import InputError

MIN_SIDE = 16
MAX_SIDE = 8192
MAX_FRAMES = 1_000_000
MAX_HOURS = 12
MAX_GIGABYTES = 1000


def check_frame_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or min(width, height) < MIN_SIDE:
        raise InputError(path, f"frames are {width}x{height}; each side must be {MIN_SIDE} to {MAX_SIDE} pixels")


def check_length(path: Path, frames: int, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_HOURS * 3600:
        raise InputError(path, f"longer than the limit of {MAX_FRAMES:,} frames or {MAX_HOURS} hours; split it")


def check_file_size(path: Path) -> None:
    size = path.stat().st_size
    if size == 0:
        raise InputError(path, "the file is empty")
    if size > MAX_GIGABYTES * 10**9:
        raise InputError(path, f"larger than the limit of {MAX_GIGABYTES} GB; split it")
