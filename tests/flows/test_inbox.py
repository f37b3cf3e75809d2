import os

from polarcore.flows import inbox


def test_a_session_waits_until_its_files_stop_changing(tmp_path, monkeypatch):
    for name in ("copied", "copying"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "left.mp4").write_bytes(b"x")
    growing, pieces, said = tmp_path / "copying/left.mp4", [b"xx", b"xxx"], []

    def copy_some_more(seconds):
        if pieces:
            growing.write_bytes(pieces.pop(0))
            os.utime(growing, (0, 0))  # as `cp -p` would

    monkeypatch.setattr(inbox.time, "sleep", copy_some_more)
    rounds = [
        ([entry.path.name for entry in entries], growing.stat().st_size)
        for entries in inbox.arrivals(tmp_path, tmp_path / "out", 600, said.append)
    ]
    assert rounds == [(["copied"], 2), (["copying"], 3)]
    assert len(said) == 1


def test_files_that_never_settle_are_left_for_the_next_run(tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    file, said = tmp_path / "a/left.mp4", []
    file.touch()
    monkeypatch.setattr(inbox.time, "sleep", lambda _: file.write_bytes(file.read_bytes() + b"x"))
    assert list(inbox.arrivals(tmp_path, tmp_path / "out", 600, said.append)) == []
    assert "next run" in said[-1]
