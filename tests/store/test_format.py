"""Every release must open format-1.zip and format-2.zip. Never remake them: a new version gets a file of its own, by

polarcore simulate --out format-2 --frames 2 --set width=320 --set height=180
polarcore process format-2 --out out --keep-frames
grep -rl "$PWD" out | xargs sed -i "s|$PWD|/data|g"
python -m zipfile -c format-2.zip out/format-2/session.zarr out/format-2/session.kept
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray

import polarcore
from polarcore.store import layout
from polarcore.store.kept import kept_views
from polarcore.store.patches import render_patches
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


def test_version_2_opens_with_the_values_that_were_stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    results = polarcore.open_results(tmp_path)
    assert int(results.patch.sum()) == pytest.approx(14_348_504, rel=1e-4)  # Most of it is worked out anew.
    np.testing.assert_array_equal(results.patch[::-1, 1, 2:9].values, results.patch.values[::-1, 1, 2:9])
    np.testing.assert_allclose(results.outline.sel(frame=0, view="left", eye=0, point=0), [180.64395, 91.991974])
    np.testing.assert_allclose(results.scale_g[0], [1.095865, 0.8727993], rtol=1e-6)
    assert float(results.recovered.astype(float).mean()) == pytest.approx(0.05328656)
    kept = [frame.planes[0].sum() for view in kept_views(tmp_path) for frame in view.frames()]
    assert kept == [5252258, 5254615, 5152990, 5156009]


@pytest.mark.parametrize("version", [1, 2])
def test_layers_and_baselines_come_from_every_version(tmp_path, version):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), tmp_path)
    layers = polarcore.open_layers(tmp_path, frame=1)
    parts = (layers.transmission + layers.scale * layers.warped).where(layers.glass)
    assert abs(parts - layers.composite).median() < 0.15 * layers.composite.where(layers.glass).median()
    assert render_patches(Store(tmp_path / "session.zarr"), "temporal", "dark", 0, 2)[0][..., 3].any()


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
