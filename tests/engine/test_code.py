from polarcore.engine.code import imported_files


def test_every_form_of_import_is_followed(tmp_path):
    files = {
        "main": '"""Words that\nimport nothing, though they seem to."""\nimport a, os\nfrom pack import (\n    b,\n)',
        "a": "def later():\n    import c as other",
        "c": "import a",
        "pack/__init__": "from . import d",
        "pack/b": "from .e import name",
        "pack/d": "",
        "pack/e": "",
        "pack/unused": "",
    }
    (tmp_path / "pack").mkdir()
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8-sig", newline="\r\n")
    found = imported_files("main", tmp_path / "main.py", tmp_path, lambda name: True)
    assert set(found) == {"main", "a", "c", "pack", "pack.b", "pack.d", "pack.e"}
