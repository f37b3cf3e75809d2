"""Studies made from a simulated session that went through the pipeline."""

import shutil
from itertools import groupby

import cv2
import numpy as np
import pytest
import rigs
from typer.testing import CliRunner

from polarcore.errors import InputError
from polarcore.flows.cli import app
from polarcore.media.pixels import to_rgb8
from polarcore.media.view import open_view
from polarcore.media.writer import VideoWriter
from polarcore.model.colour import Curve
from polarcore.runs.pipeline import STAGES, open_job, run_stages
from polarcore.store import layout
from polarcore.store.store import STORE_NAME, Store
from polarcore.study import make
from polarcore.study.database import transaction
from polarcore.study.folder import StudyFolder
from polarcore.study.key import read_key
from polarcore.study.stimuli import panels
from polarcore.study.triptych import Triptych

SHORT = "modes: [2d]\nclips: [{session: simulated, start: 0.2, end: 0.4}]\n"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    run_stages(open_job(rigs.session(), out), STAGES[:-1])
    return out


@pytest.fixture(scope="module")
def default(results, tmp_path_factory):
    """The default study's folder, key and store, and its panels as (frame, version, y, x, rgb) by mode."""
    folder = StudyFolder(tmp_path_factory.mktemp("study"))
    assert make.make_study(results, folder.root) == make.Made(1, 20, 14, 14, [])
    key, store = read_key(folder), Store(results / "simulated" / STORE_NAME)
    frames = [by_mode for _, by_mode in panels(store, key, key.clips[0])]
    return folder, key, store, {mode: np.array([frame[mode] for frame in frames]) for mode in ("2d", "3d")}


@pytest.fixture
def remake(results, tmp_path):
    def run(text=None, *, source=results, **options):
        if text is not None:
            (tmp_path / "study.yaml").write_text(text)
        return make.make_study(source, run.folder.root, study_file=text and tmp_path / "study.yaml", **options)

    run.folder = StudyFolder(tmp_path / "study")
    return run


def lens_masks(key, store):
    x, y, width, height = key.clips[0].framing.boxes[0]
    outlines = store.read(layout.result("temporal"), "outline")[:, 0] - (x, y)
    blank = np.zeros((height, width), np.uint8)
    return np.array([cv2.fillPoly(blank.copy(), list(np.int32(lenses.round())), 1) for lenses in outlines])


def state(folder):
    with transaction(folder.database) as records:
        videos = {path.name: path.read_bytes() for path in folder.videos.iterdir()}
        return videos, records.participants(), records.all_trials()


def test_versions_differ_inside_the_lenses_only(default):
    _, key, store, pictures = default
    inside = lens_masks(key, store)
    near = np.array([cv2.dilate(mask, np.ones((9, 9))) for mask in inside]) > 0
    assert not np.ptp(pictures["2d"], axis=1)[~near].any()
    light = Curve.named("srgb").to_light(pictures["2d"] / 255)
    dark, reversal, enhanced = (light[:, version][inside > 0].mean() for version in range(3))
    assert dark < 0.7 * reversal
    assert enhanced < 0.95 * reversal


def test_the_anaglyph_is_converged_on_the_glasses(default):
    _, key, store, pictures = default
    rows, columns = np.nonzero(lens_masks(key, store)[12])
    dark = np.float32(pictures["3d"][12, 0, rows.min() - 8 : rows.max() + 8, columns.min() - 8 : columns.max() + 8])
    match = cv2.matchTemplate(dark[..., 0].copy(), dark[6:-6, 6:-6, 1].copy(), cv2.TM_CCOEFF_NORMED)
    assert abs(np.subtract(cv2.minMaxLoc(match)[3], 6)).max() <= 1
    assert abs(np.subtract(*np.array(key.clips[0].framing.boxes)[:, 0])) > 6


def test_each_video_shows_what_the_key_says_frame_for_frame(default):
    folder, key, _, pictures = default
    width, height = key.clips[0].framing.panel
    for name, showing in key.videos.items():
        view = open_view(folder.video(name))
        assert (view.width, view.height) == Triptych(width, height).size
        assert view.timestamps == pytest.approx(np.arange(24) / 30, abs=1e-3)
        frame = to_rgb8(next(view.frames(9)).planes, view.format)
        margin = (view.width // 3 - width) // 4 * 2
        for cell, version in zip(np.split(frame, 3, axis=1), showing.order, strict=True):
            errors = abs(pictures[showing.mode][8:11] - np.int16(cell[-height:, margin : margin + width]))
            assert np.unravel_index(errors.mean(axis=(2, 3, 4)).argmin(), (3, 3)) == (1, version)


def test_nothing_that_participants_get_names_a_version_or_session(default):
    folder = default[0]
    for path in (*folder.videos.iterdir(), *folder.paper.iterdir(), folder.database):
        content = path.name.encode() + path.read_bytes()
        assert not any(word in content for word in (b"reversal", b"temporal", b"simulated"))
    assert len(list(folder.talks.glob("simulated *.mp4"))) == 2


def test_the_clips_flicker_is_that_of_its_frames(default):
    _, key, store, _ = default
    measured = store.read(layout.measures("temporal"), "flicker")
    assert key.clips[0].flicker == (None, None, pytest.approx(np.sqrt(np.nanmean(measured**2)), rel=1e-4))


def test_before_any_answer_a_study_can_change_and_keeps_its_links(remake):
    assert remake(SHORT, participants=3).encoded == 7
    assert (read_key(remake.folder).clips[0].start, read_key(remake.folder).clips[0].stop) == (6, 12)
    videos, people, _ = state(remake.folder)
    assert remake(SHORT + "seed: 4\nconsent: Other words").encoded == 0
    (remake.folder.videos / "mine.mp4").touch()
    assert remake(SHORT + "view: right", participants=2).encoded == 7
    assert state(remake.folder)[0].keys() & {*videos, "mine.mp4"} == {"mine.mp4"}
    assert state(remake.folder)[1] == people[:2]


def test_after_an_answer_a_study_can_only_grow(remake, vote):
    remake(SHORT, participants=2)
    vote(remake.folder, lambda trial, _: (2, 1, 0) if trial.participant == "P001" else None)
    videos, people, trials = state(remake.folder)
    for text, cause in (SHORT + "seed: 4", "`seed` cannot change"), (SHORT + "participants: 1", "cannot become 1"):
        with pytest.raises(InputError, match=cause):
            remake(text)
    assert remake(participants=200).encoded == 0
    after = state(remake.folder)
    assert (after[0], after[1][:2], after[2][:4], len(after[1])) == (videos, people, trials, 200)


def test_a_lost_video_is_remade_only_from_the_results_that_were_shown(remake, vote, results, tmp_path):
    remake(SHORT)
    vote(remake.folder, lambda *_: (2, 1, 0))
    before = state(remake.folder)
    changed = shutil.copytree(results, tmp_path / "changed")
    store, group = Store(changed / "simulated" / STORE_NAME), layout.result("temporal")
    store.write(group, 0, patch=store.read(group, "patch") // 2)
    assert remake(source=changed).encoded == 0
    next(remake.folder.videos.iterdir()).unlink()
    with pytest.raises(InputError, match="no longer those that were shown"):
        remake(source=changed)
    assert remake().encoded == 1
    assert state(remake.folder) == before


def test_an_answer_that_arrives_during_a_remake_stops_it(remake, vote):
    remake(SHORT, participants=1)
    videos = state(remake.folder)[0]
    with pytest.raises(InputError, match="an answer arrived meanwhile"):
        remake(SHORT + "view: right", progress=lambda *_: vote(remake.folder, lambda *_: (2, 1, 0)))
    remake()
    assert state(remake.folder)[0] == videos


def test_any_three_labels_can_be_compared(remake, results, tmp_path):
    both = shutil.copytree(results, tmp_path / "both")
    run_stages(open_job(rigs.session(), both, method="reversal", label="plain"), STAGES[:-1])
    (both / "broken" / STORE_NAME).mkdir(parents=True)
    made = remake(
        "modes: 2d\nversions: [plain, temporal, reversal]\npractice: {session: simulated, end: 0.1}", source=both
    )
    assert (made.clips, made.videos, made.notes[0][:16]) == (1, 14, "Left out broken:")
    key = read_key(remake.folder)
    plain, temporal, reversal = next(panels(Store(both / "simulated" / STORE_NAME), key, key.clips[0]))[1]["2d"]
    assert abs(np.int16(plain) - reversal).max() <= 2 < 20 < abs(np.int16(plain) - temporal).max()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clips: [simulate]", "did you mean 'simulated'"),
        ("versions: [dark, paper, temporal]", "no result named 'paper'; it has temporal"),
        ("clips: [{session: simulated, start: 5}]", "runs from 0.00 to 0.77 s"),
        ("clips: [simulated, simulated]", "chosen twice"),
        ("crop: [400, 0, 100, 100]", "outside the 480x270 frame"),
    ],
)
def test_impossible_choices_are_refused_before_anything_is_made(remake, text, cause):
    with pytest.raises(InputError, match=cause):
        remake(text)
    assert not remake.folder.videos.exists()


def test_the_commands_lead_from_results_to_the_table(results, tmp_path):
    def study(*arguments):
        return CliRunner().invoke(app, ["study", *map(str, arguments)], catch_exceptions=False).stdout

    out, file, form = tmp_path / "my study", tmp_path / "study.yaml", tmp_path / "form.csv"
    file.write_text(SHORT)
    assert "Participants: 3. Videos: 7" in study("make", results, "--out", out, "--file", file, "--participants", 3)
    form.write_text((out / "paper" / "blank-form.csv").read_text().replace(",,,", ",A,B,C"))
    assert "Rankings added: 3" in study("import", out, form)
    # Always choosing by position favours no version, because the plan is balanced.
    assert study("analyze", out).count("1 (33.3%)") == 9
    assert (out / "results" / "index.html").is_file()


def test_one_encoder_is_open_at_a_time(remake, monkeypatch):
    """Open encoders are what takes the memory."""
    writers, write = [], VideoWriter.write_planes

    def spy(writer, *frame):
        writers.append(writer)
        write(writer, *frame)

    monkeypatch.setattr(VideoWriter, "write_planes", spy)
    remake(SHORT)
    assert [len(list(frames)) for _, frames in groupby(writers)] == [6] * 7


def test_an_interrupted_run_leaves_no_video_and_no_study(remake):
    def interrupt(done, total):
        if done > 8:  # in the first video
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        remake(SHORT, progress=interrupt)
    assert not [*remake.folder.videos.iterdir(), *remake.folder.root.glob("*.sqlite")]
    assert remake().encoded == 7
