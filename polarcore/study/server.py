"""The ranking page's server. It reads the database and the blinded videos, and never the key."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field

from polarcore import serving
from polarcore.errors import PolarcoreError
from polarcore.study import glasses_check
from polarcore.study.database import Participant, Records, Trial, transaction
from polarcore.study.folder import StudyFolder

_PAGE = Path(__file__).parent / "templates" / "ranking.html"
_NO_LINK = "To take part, open the whole personal link that you were given."
_router = APIRouter(prefix="/p/{token}")


class Answer(BaseModel):
    """A ranking as the page sends it."""

    number: int
    video: str
    ranking: Literal["ABC", "ACB", "BAC", "BCA", "CAB", "CBA"]
    seconds: float = Field(ge=0, allow_inf_nan=False)
    viewings: int = Field(ge=1, lt=2**31)
    video_width: int = Field(ge=0, lt=2**31)


class Sighting(BaseModel):
    """The cell picked on one try of the glasses check; 0 for none."""

    tries: int
    cell: int


def create_app(folder: StudyFolder, host: str = serving.LOOPBACK) -> FastAPI:
    """The app for one study."""
    app = serving.create_app(host)
    app.state.folder = folder
    app.include_router(_router)
    serving.mount_static(app, "polarcore.study")
    app.add_exception_handler(404, lambda *_: PlainTextResponse(_NO_LINK, 404))
    app.add_exception_handler(PolarcoreError, lambda *_: JSONResponse("The study cannot save just now.", 503))
    return app


def _study_folder(request: Request) -> StudyFolder:
    return request.app.state.folder


Folder = Annotated[StudyFolder, Depends(_study_folder)]


@_router.get("")
def _page(token: str, folder: Folder) -> FileResponse:
    with transaction(folder.database) as records:
        _find(records, token)
    return FileResponse(_PAGE)


@_router.get("/step")
def _current_step(token: str, folder: Folder) -> dict[str, Any]:
    with transaction(folder.database) as records:
        return _step(records, token)


@_router.get("/videos/{video}")
def _video(token: str, video: str, folder: Folder) -> FileResponse:
    with transaction(folder.database) as records:
        trials = records.trials(_find(records, token).name)
    if video not in {trial.video for trial in trials} or not folder.video(video).is_file():
        raise HTTPException(404)
    return FileResponse(folder.video(video))


@_router.get("/glasses.png")
def _stereogram(token: str, folder: Folder) -> Response:
    with transaction(folder.database) as records:
        participant = _find(records, token)
    return Response(glasses_check.picture(participant), media_type="image/png")


@_router.post("/consent")
def _consent(token: str, folder: Folder) -> dict[str, Any]:
    with transaction(folder.database, write=True) as records:
        records.consent(_find(records, token).name)
        return _step(records, token)


@_router.post("/glasses")
def _glasses(token: str, sighting: Sighting, folder: Folder) -> dict[str, Any]:
    with transaction(folder.database, write=True) as records:
        participant, step = _find(records, token), _step(records, token)
        if step["kind"] != "glasses" or sighting.tries != participant.glasses_tries:
            return step
        near, far = glasses_check.squares(participant)
        records.try_glasses(participant.name, correct=sighting.cell == near)
        return _step(records, token) | {"seen": {near: "near", far: "far"}.get(sighting.cell, "neither")}


@_router.post("/answer")
def _answer(token: str, answer: Answer, folder: Folder) -> dict[str, Any]:
    """The transaction commits before the reply leaves. Sending an answer again changes nothing."""
    with transaction(folder.database, write=True) as records:
        trials, step = records.trials(_find(records, token).name), _step(records, token)
        shown = [trial for trial in trials if (trial.number, trial.video) == (answer.number, answer.video)]
        if not shown or not (shown[0].ranking or step.get("number") == answer.number):
            raise HTTPException(409, "The study was changed while this page was open.")
        if shown[0].ranking not in (None, answer.ranking):
            raise HTTPException(409, "You had already ranked that video in another window, and that answer stands.")
        records.answer(shown[0]._replace(source="page", **answer.model_dump()))
        return _step(records, token)


def _find(records: Records, token: str) -> Participant:
    participant = records.participant(token)
    if participant is None:
        raise HTTPException(404)
    return participant


def _step(records: Records, token: str) -> dict[str, Any]:
    """What the participant is to do next. It follows from the database alone, so any restart resumes."""
    participant = _find(records, token)
    trials = records.trials(participant.name)
    progress = {"done": sum(bool(t.ranking) for t in trials if t.counts), "total": len(trials) - 1}
    if progress["done"] == progress["total"]:
        return {"kind": "finished", **progress}
    texts = records.texts()
    if not participant.consented_at:
        return {"kind": "consent", "instructions": texts["instructions"], "consent": texts["consent"], **progress}
    common = {"question": texts["question"], "uses_glasses": any(trial.mode == "3d" for trial in trials), **progress}
    return _trial_step(participant, next(trial for trial in trials if not trial.ranking)) | common


def _trial_step(participant: Participant, trial: Trial) -> dict[str, Any]:
    if trial.mode == "3d" and not glasses_check.outcome(participant):
        return {"kind": "glasses", "tries": participant.glasses_tries}
    return {"kind": "trial", "number": trial.number, "mode": trial.mode, "video": trial.video}
