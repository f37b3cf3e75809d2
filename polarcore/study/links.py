"""Opening a study to its participants, each by a link of their own."""

from collections.abc import Callable
from pathlib import Path

from polarcore import serving
from polarcore.analysis.tables import write_csv
from polarcore.errors import InputError
from polarcore.study.database import Trial, transaction
from polarcore.study.folder import StudyFolder
from polarcore.study.key import matching_key
from polarcore.study.server import create_app


def serve_study(study: Path, say: Callable[[str], None], *, port: int, host: str = serving.LOOPBACK) -> None:
    """Check the study, hand out its links and serve it until interrupted."""
    folder = StudyFolder(Path(study).absolute())
    with transaction(folder.database) as records:
        # Answers collected without their key could never be read.
        videos = map(folder.video, matching_key(folder, records).videos)
        people = {person: records.trials(person.name) for person in records.participants()}
    if missing := [path for path in videos if not path.is_file()]:
        raise InputError(missing[0], "this video is missing; run `polarcore study make` again")

    def announce(address: str) -> None:
        links = [(person.name, f"{address}/p/{person.token}") for person in people]
        write_csv(folder.links, ("participant", "link"), links)
        for (name, link), trials in zip(links, people.values(), strict=True):
            say(f"{name}  {link}  {_progress(trials)}".rstrip())
        reach = "this computer only" if serving.is_loopback(host) else "your network, unencrypted"
        say(f"Open to {reach}. Give each person one link; they are also in {folder.links}. Ctrl-C stops.")

    serving.serve(create_app(folder, host), announce, port=port, host=host, secret=False)


def _progress(trials: list[Trial]) -> str:
    answered = sum(bool(trial.ranking) for trial in trials if trial.counts)
    return f"({answered} of {len(trials) - 1} ranked)" if answered else ""
