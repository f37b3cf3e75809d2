"""What the user asks of a run, apart from the sessions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self, get_args

from polarcore.errors import PolarcoreError
from polarcore.session.schema import check_name
from polarcore.settings import Settings, parse_settings

Stereo = Literal["side-by-side", "anaglyph"]

MAX_WORKERS = 256

_TAKEN = ("session.zarr", "session.kept", "report.html", "report_files", "status.json", "zarr.json")


@dataclass(frozen=True)
class Options:
    """Checked options, the same for every session of a batch."""

    settings: Settings
    label: str
    keep_frames: bool = False
    stereo: Stereo | None = None

    @classmethod
    def parse(
        cls,
        method: str = "temporal",
        overrides: Iterable[str] = (),
        label: str | None = None,
        keep_frames: bool = False,
        stereo: Stereo | None = None,
    ) -> Self:
        """Check options as they are typed; `overrides` are KEY=VALUE texts."""
        if stereo not in (None, *get_args(Stereo)):
            raise PolarcoreError(f"stereo: expected side-by-side or anaglyph, not {stereo!r}")
        settings = parse_settings(method, overrides)
        return cls(settings, _check_label(settings.method.name if label is None else label), keep_frames, stereo)


def _check_label(label: str) -> str:
    try:
        check_name(label)
    except ValueError as error:
        raise PolarcoreError(f"--label: {error}") from None
    if label.lower() in _TAKEN:
        raise PolarcoreError(f"--label: {label!r} is taken by one of polarcore's own files")
    return label


def check_workers(workers: int | None, scheduler: str | None) -> None:
    """Refuse a choice of workers that cannot be met."""
    if workers is not None and scheduler:
        raise PolarcoreError("--workers starts a cluster and --scheduler uses a running one; give only one of them")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise PolarcoreError(f"--workers: expected 1 to {MAX_WORKERS}, not {workers}")
