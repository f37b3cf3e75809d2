"""What the user asks of a run, apart from the sessions."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self, get_args

from polarcore.engine.deliveries import SET_ASIDE
from polarcore.errors import PolarcoreError
from polarcore.methods.registry import ADDED, BUILT_IN, DARK, DEFAULT, MethodChoice, find_method
from polarcore.session.schema import check_name
from polarcore.settings import Settings, parse_settings, plain_key
from polarcore.store.stereo import Stereo

MAX_WORKERS = 256
MAX_LABELS = 256  # in one sweep

_TAKEN = ("session.zarr", "session.kept", "report.html", "report_files", "status.json", "zarr.json", SET_ASIDE)


@dataclass(frozen=True)
class Options:
    """Checked options, the same for every session of a batch."""

    label: str
    """As it was given. A sweep's labels begin with it."""
    labels: Mapping[str, Settings]
    keep_frames: bool = False
    stereo: Stereo | None = None

    @classmethod
    def parse(
        cls,
        method: MethodChoice = DEFAULT,
        overrides: Iterable[str] = (),
        label: str | None = None,
        keep_frames: bool = False,
        stereo: Stereo | None = None,
        sweeps: Iterable[str] = (),
    ) -> Self:
        """Check options as they are typed; `overrides` are KEY=VALUE texts, and `sweeps` KEY=A,B texts."""
        if stereo not in (None, *get_args(Stereo)):
            raise PolarcoreError(f"stereo: expected side-by-side or anaglyph, not {stereo!r}")
        found, overrides = find_method(method), list(overrides)
        if found not in BUILT_IN.values() and found.name in (*BUILT_IN, ADDED, DARK):
            raise PolarcoreError(f"method: {found.name} is one of polarcore's own names. Give the function another")
        if label is None and not found.name.isidentifier():
            raise PolarcoreError(f"method: {found.name} has no name for its results. Give it a label")
        label, labels = found.name if label is None else label, dict[str, Settings]()
        for swept in _combinations(sweeps, overrides):
            name, settings = re.sub(r"[/\\]", "_", "-".join(["", *swept])), parse_settings(found, [*overrides, *swept])
            if settings not in labels.values() and labels.setdefault(check_label(label + name), settings) != settings:
                raise PolarcoreError(f"--sweep: two combinations would both be called {label + name}")
        return cls(label, labels, keep_frames, stereo)


def _combinations(sweeps: Iterable[str], overrides: list[str]) -> Iterator[tuple[str, ...]]:
    fixed, choices = {plain_key(override.partition("=")[0]) for override in overrides}, dict[str, list[str]]()
    for sweep in sweeps:
        key, _, listed = sweep.partition("=")
        if not (values := [value.strip() for value in listed.split(",") if value.strip()]):
            raise PolarcoreError(f"--sweep {sweep}: write it as KEY=A,B")
        if (key := plain_key(key)) in {*fixed, *choices}:
            raise PolarcoreError(f"--sweep {sweep}: {key} is given twice. List all its values in one --sweep")
        choices[key] = [f"{key}={value}" for value in values]
    if (count := math.prod(map(len, choices.values()))) > MAX_LABELS:
        raise PolarcoreError(f"--sweep: that is {count} combinations, and the limit is {MAX_LABELS}")
    return itertools.product(*choices.values())


def check_label(label: str) -> str:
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
