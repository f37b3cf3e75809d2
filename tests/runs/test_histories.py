"""Whatever was done before, a run gives what a fresh one would, or is refused, and harms nothing of the user's."""

import itertools
import os
import random
import shutil
import warnings

import numpy as np
import pytest
import rigs
import xarray
from ruamel.yaml import YAML
from runs import contents, decoded, process, stored

from polarcore.store.store import Store

TAKES = ({"frames": 8}, {"frames": 8, "seed": 5})
SETTINGS = ((), ("eye_depth=false",), ("crf=28",))


class History:
    """A session and its output folder, with a record of what each label was last asked for."""

    def __init__(self, root, seed):
        self.root, self.session, self.folder = root, root / "session", root / "out/a"
        self.chance, self.log = random.Random(seed), []
        self.take, self.is_deleted, self.keys = 0, False, {"name": "a", "left": "left.mp4", "right": "right.mp4"}
        self.label, self.options, self.asked = "one", {"method": "reversal"}, {}
        self.kept, self.kept_take, self.foreign, self.fresh = None, None, {}, {}
        self.write_session(self.session, footage=True)

    def write_session(self, folder, footage):
        folder.mkdir(exist_ok=True)
        YAML().dump(self.keys, folder / "session.yaml")
        for name in ("left.mp4", "right.mp4") if footage else ():
            shutil.copy(rigs.session(**TAKES[self.take]) / name, folder)

    def toggle(self, key, *values):
        if self.keys.pop(key, None) is None:
            self.keys[key] = self.chance.choice(values)

    def change_range(self):
        self.toggle(*self.chance.choice([("start", 0.05, 0.1), ("end", 0.2)]))

    def change_outlines(self):
        drawn = rigs.truth(**TAKES[self.take])["outlines"][4, 0] + 1
        self.toggle("corrections", [{"view": "left", "frame": 4, "lenses": drawn.tolist()}])

    def change_calibration(self):
        self.toggle("calibration", *({"t_g": (level * np.eye(3)).tolist()} for level in (0.7, 0.9)))

    def change_settings(self):
        self.options |= {
            "overrides": self.chance.choice(SETTINGS),
            "method": self.chance.choice(["reversal", "temporal"]),
        }

    def change_label(self):
        self.label = "two" if self.label == "one" else "one"

    def change_stereo(self):
        self.options["stereo"] = self.chance.choice([None, "anaglyph", "side-by-side"])

    def keep_frames(self):
        self.options["keep_frames"] = not self.options.get("keep_frames")

    def replace_footage(self):
        self.take, self.is_deleted = self.chance.choice([0, 1]), False
        self.write_session(self.session, footage=True)

    def delete_footage(self):
        self.is_deleted = True
        for video in self.session.glob("*.mp4"):
            video.unlink()

    def damage_files(self):
        spared = [self.folder / name for name in ("session.kept", "set-aside", ".delivered.json")]
        files = [path for path in sorted(self.folder.rglob("*")) if path.is_file() and path not in self.foreign]
        files = [path for path in files if not any(map(path.is_relative_to, spared))]
        for path in self.chance.sample(files, min(len(files), 6)):
            data = path.read_bytes()
            path.unlink()
            if (left := self.chance.choice([None, b"", bytes(len(data)), data[: len(data) // 2]])) is not None:
                path.write_bytes(left)
            self.log.append(str(path.relative_to(self.folder)))

    def add_a_file(self):
        path = self.folder / self.chance.choice(["notes.txt", f"{self.label}/best.mp4", "report_files/mine.png"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.foreign.setdefault(path, b"mine"))

    def kill(self):
        """A run that ends without warning as it syncs a file, after some other edit."""
        self.edit(["change_range", "change_calibration", "change_settings", "change_stereo", "keep_frames"])
        fatal, syncs = self.chance.randrange(1, 200), itertools.count()
        with warnings.catch_warnings(action="ignore"):
            child = os.fork()
        if not child:
            os.fsync = lambda _: next(syncs) == fatal and os._exit(9)
            try:
                process(self.session, self.folder.parent, label=self.label, **self.options)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        if self.kept_take is None and (self.folder / "session.kept/left.json").exists():
            self.kept_take = self.take

    def edit(self, names):
        self.log.append(name := self.chance.choice(names))
        getattr(self, name)()
        self.write_session(self.session, footage=False)

    def run_and_check(self):
        (outcome,) = process(self.session, self.folder.parent, label=self.label, **self.options).outcomes
        assert all(path.read_bytes() == data for path, data in self.foreign.items()), self.log
        if self.kept:
            assert contents(self.folder / "session.kept") == self.kept, self.log
        if self.kept_take not in (None, self.take) and not self.is_deleted:
            assert "only copy" in outcome.error, self.log
            return
        if self.is_deleted and not self.kept:
            assert outcome.error, self.log
            return
        assert outcome.error is None, self.log
        self.take = self.take if self.kept_take is None else self.kept_take
        if (self.folder / "session.kept").exists():
            self.kept, self.kept_take = contents(self.folder / "session.kept"), self.take
        self.asked[self.label] = self.options["method"], self.options.get("overrides", ())
        labels = Store(self.folder / "session.zarr").labels()
        assert self.label in labels, self.log
        with warnings.catch_warnings(action="ignore"):  # of a damaged label's leftovers
            xarray.open_datatree(self.folder / "session.zarr", engine="zarr", consolidated=False)
        for label in labels:
            self.compare(label)
        assert process(self.session, self.folder.parent, label=self.label, **self.options).stages == set(), self.log

    def compare(self, label):
        modes = [mode for mode in ("anaglyph", "side-by-side") if (self.folder / label / f"{mode}.mp4").exists()]
        assert label != self.label or self.options.get("stereo") in (None, *modes), self.log
        for mode in modes or [None]:
            fresh = self.fresh_run(*self.asked[label], mode)
            for video in fresh.glob("fresh/*.mp4"):
                if label == self.label or (self.folder / label / video.name).exists():
                    assert np.array_equal(decoded(self.folder / label / video.name), decoded(video)), self.log
        ours = Store(self.folder / "session.zarr")
        for name, values in stored(fresh).items():
            if isinstance(values, np.ndarray):
                group, _, variable = name[1:].replace("fresh", label).rpartition("/")
                np.testing.assert_array_equal(ours.read(group, variable), values, f"{name} {self.log}")

    def fresh_run(self, method, overrides, stereo):
        key = repr((self.take, sorted(self.keys.items()), method, overrides, stereo))
        if key not in self.fresh:
            (root := self.root / f"fresh-{len(self.fresh)}").mkdir()
            self.write_session(root / "session", footage=True)
            options = {"method": method, "overrides": overrides, "stereo": stereo}
            self.fresh[key] = process(root / "session", root / "out", label="fresh", **options).outcomes[0].folder
        return self.fresh[key]


EDITS = [
    *(name for name in vars(History) if name.startswith("change_")),
    *("keep_frames", "replace_footage", "delete_footage", "add_a_file", "damage_files", "damage_files", "kill", "kill"),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_result_depends_on_its_inputs_alone(tmp_path, seed):
    history = History(tmp_path, seed)
    history.run_and_check()
    for _ in range(10):
        for _ in range(2):
            history.edit(EDITS)
        history.run_and_check()
        if history.is_deleted and not history.kept:
            history.edit(["replace_footage"])
