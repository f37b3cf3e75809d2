"""A quick look at sessions before they are processed. It starts no server, and writes only previews."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from polarcore.errors import InputError, PolarcoreError
from polarcore.glasses.find import Finding, find_glasses, survey_meters
from polarcore.glasses.meters import Meters, advice
from polarcore.media.view import View, open_view
from polarcore.runs.folders import check_folder
from polarcore.runs.forecast import Forecast, forecast
from polarcore.runs.index import check_index, top_files
from polarcore.runs.job import Job
from polarcore.runs.options import Options
from polarcore.runs.pipeline import make_jobs
from polarcore.runs.preview import preview_frames, save_preview
from polarcore.runs.recording import Recording, open_recording
from polarcore.session.batch import Entry, require_sessions
from polarcore.session.load import load_session
from polarcore.session.salvage import salvage_session
from polarcore.session.schema import SIDES, Session
from polarcore.session.views import describe_view, footage_warnings, open_views
from polarcore.store.kept import KeptFrames


@dataclass
class Checkup:
    """What was learnt of one session. With no problems, it is expected to process."""

    name: str
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    finding: Finding | None = None
    forecast: Forecast | None = None
    preview: Path | None = None

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        """Turn an error in the body into problems, so that the checks after it still run."""
        try:
            yield
        except InputError as error:
            self.add_problems(error.path, error.causes)
        except PolarcoreError as error:
            self.problems.append(str(error))
        except OSError as error:
            self.problems.append(f"{error.filename or self.name}: {error.strerror or error}")

    def add_problems(self, path: Path, causes: Iterable[str]) -> None:
        self.problems += [problem for cause in causes if (problem := f"{path}: {cause}") not in self.problems]


def check_sessions(paths: Iterable[Path], out: Path, options: Options) -> Iterator[Checkup]:
    """Check every session that the paths name or hold, as if for processing into `out`, where the previews go."""
    taken: dict[str, Path] = {}
    for path in paths:
        listing, entries = Checkup(path.name), []
        with listing.noting_problems():
            entries = require_sessions([path], skip=out)
        if listing.problems:
            yield listing
        for entry in entries:
            checkup = Checkup(str(entry.path))
            session, views = _open_session(entry, out, checkup)
            if session and taken.get(session.name) == session.file:
                continue
            if session and (first := taken.setdefault(session.name, session.file)) != session.file:
                checkup.add_problems(session.file, [f"its name is taken by {first}; give one of them another `name:`"])
            elif session:
                with checkup.noting_problems():
                    recording = Recording(session, views or open_views(session), {})
                    _check_job(make_jobs(recording, out, options)[0], checkup)
            yield checkup


def _open_session(entry: Entry, out: Path, checkup: Checkup) -> tuple[Session | None, tuple[View, View] | None]:
    """The session and its views as `process` would open them, or else what can be read of the session."""
    if entry.error:
        checkup.add_problems(entry.error.path, entry.error.causes)
        return None, None
    with suppress(PolarcoreError, OSError):  # Reading it step by step then finds every fault, not just the first.
        session, views, _ = open_recording(entry, out)
        checkup.name = session.name
        return session, views
    return _read_session(entry, checkup), None


def _read_session(entry: Entry, checkup: Checkup) -> Session | None:
    """The session, or as much of a faulty one as lets its footage be looked at."""
    with checkup.noting_problems():
        session = load_session(entry.path, entry.defaults)
        checkup.name = session.name
        return session
    with checkup.noting_problems():
        if salvaged := salvage_session(entry.path, entry.defaults):
            session, problems = salvaged
            checkup.name = session.name
            checkup.add_problems(session.file, problems)
            present = [source for source in session.sources if os.path.exists(source)]  # noqa: PTH110 (never raises)
            if not problems and len(present) == len(session.sources):
                return session
            for source in present:
                with checkup.noting_problems():
                    open_view(source)
    return None


def _check_job(job: Job, checkup: Checkup) -> None:
    session, views = job.session, job.views
    checkup.facts |= {side.capitalize(): _describe_view(view) for side, view in zip(SIDES, views, strict=True)}
    checkup.warnings += footage_warnings(views)
    with checkup.noting_problems():
        check_index(job.folder.parent)
        check_folder(job)
    with checkup.noting_problems():
        checkup.finding = find_glasses(views, session)
    frames = preview_frames(views, checkup.finding)
    if finding := checkup.finding:
        meters = survey_meters(views, session, finding)
        checkup.facts |= _describe_glasses(session, finding, meters)
        checkup.warnings += [*finding.warnings, *advice(meters)]
        checkup.forecast = forecast(job)
    checkup.facts |= {"Calibration": _describe_calibration(session), "Pairing": _describe_pairing(session)}
    if abs(views[0].fps / views[1].fps - 1) > 0.02:
        checkup.warnings.append("The views differ in frame rate, so their reflections are less alike.")
    preview = job.folder.with_name(f"{session.name}.check.png")
    with top_files(preview.parent) as deliveries:
        deliveries.adopt([preview], trusted=False)
        with deliveries.writing([preview]):
            save_preview(preview, frames, finding)
    checkup.preview = preview


def _describe_view(view: View) -> str:
    kept = " (gone, but its frames were kept)" if isinstance(view.source, KeptFrames) else ""
    return f"{view.path.name}{kept}: {describe_view(view)}"


def _describe_glasses(session: Session, finding: Finding, meters: Meters) -> dict[str, str]:
    found = "outlined in the session file" if session.lenses else "found"
    views = list(zip(SIDES, meters.leak, meters.clipped, finding.see_through, strict=True))
    return {
        "Glasses": f"lenses {meters.lens_width:.0f} px wide, {found}; "
        f"the left camera sees through the lens on the picture's {SIDES[finding.see_through[0]]}",
        "Filters": "; ".join(f"the {side} one blocks about {1 - leak:.0%} of the eye" for side, leak, *_ in views),
        "Clipping": "; ".join(
            f"{side} view: {shares[clear]:.0%} of the clear lens, {shares[1 - clear]:.0%} of the blocked one"
            for side, _, shares, clear in views
        ),
    }


def _describe_calibration(session: Session) -> str:
    cameras = [session.calibration.for_view(view) for view in (0, 1)] if session.calibration else []
    given = [key for key in ("t_g", "t_b", "response") if any(getattr(camera, key) for camera in cameras)]
    return f"{', '.join(given)} given" if given else "none; it will be estimated from the footage"


def _describe_pairing(session: Session) -> str:
    if session.offset is None:
        return "the offset will be estimated from the whole clip, which this check does not read"
    return f"the right camera started {session.offset:g} s after the left, as given"


def space_problem(checkups: Iterable[Checkup], out: Path) -> str | None:
    """Why the sessions' results will not all fit in `out`, if they will not."""
    needed = sum(checkup.forecast.disk_bytes for checkup in checkups if checkup.forecast)
    if needed and needed > (free := shutil.disk_usage(out).free):
        return f"{out}: the results need about {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free"
    return None
