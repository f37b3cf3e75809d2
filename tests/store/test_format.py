"""Every release must open format-1.zip. Never remake it: a new format version gets a file of its own, made by

polarcore simulate --out format-1 --frames 2 --set width=320 --set height=180
polarcore process format-1 --out out
sed -i "s|$PWD|/data|" out/format-1/session.zarr/zarr.json
python -m zipfile -c format-1.zip out/format-1/session.zarr
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray

import polarcore
from polarcore.store import layout
from polarcore.store.store import Store


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format") / "format-1"
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), folder)
    return folder


def test_version_1_opens_with_the_values_that_were_stored(folder):
    results = polarcore.open_results(folder)
    assert results.patch.sum() == 14_335_583
    np.testing.assert_allclose(results.time, [0, 1 / 30])
    np.testing.assert_allclose(results.outline.sel(frame=0, view="left", lens=0, point=0), [180.63873, 92.34519])
    np.testing.assert_allclose(polarcore.traces_table(folder).scale_g[:2], [1.0825213, 0.9207988], rtol=1e-6)


def test_the_layout_still_describes_version_1_and_reads_it_as_xarray_does(folder):
    store = Store(folder / "session.zarr")
    tree = xarray.open_datatree(store.path, engine="zarr", consolidated=False)
    assert tree.attrs["format_version"] == 1
    assert len(tree.leaves) == 7
    for node in tree.leaves:
        for name, array in node.data_vars.items():
            assert " ".join(array.dims).replace("lens", "eye") == " ".join(layout.dimensions(node.path[1:], name))
            np.testing.assert_array_equal(store.read(node.path[1:], name), array)


@pytest.mark.parametrize("group", [layout.source(0), layout.track(0), layout.PAIRS, layout.RESULTS, layout.MEASURES])
def test_the_manual_lists_every_variable(group):
    manual = (Path(__file__).parents[2] / "docs" / "store.md").read_text(encoding="utf-8")
    for name, variable in layout.variables(group).items():
        assert (
            f"| `{name}` | {', '.join(layout.dimensions(group, name))} | {variable.dtype} | {variable.units} |"
            in manual
        )
