import numpy as np
import pytest
import xarray

from polarcore.errors import InputError
from polarcore.store import layout
from polarcore.store.store import Store

LEFT = layout.source(0)
WINDOW = {"source_frame": 140, "y": 4, "x": 6, "chroma_y": 2, "chroma_x": 3}


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "séance 1" / "session.zarr")
    store.create(LEFT, WINDOW)
    return store


def test_frames_come_back_as_written(store):
    planes = np.random.default_rng(0).integers(0, 256, (140, 4, 6), dtype=np.uint8)
    store.write(LEFT, 128, plane_0=planes[128:])
    store.write(LEFT, 0, plane_0=planes[:128])
    np.testing.assert_array_equal(store.read(LEFT, "plane_0", 3, 199), planes[3:])


def test_black_frames_are_stored_and_missing_ones_are_an_error(store):
    store.write(LEFT, 0, plane_0=np.zeros((128, 4, 6)))
    assert not store.read(LEFT, "plane_0", 0, 64).any()
    with pytest.raises(InputError, match="missing"):
        store.read(LEFT, "plane_0", 120, 129)


@pytest.mark.parametrize("name", ["plane_0", "origin"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: bytes(len(data)),
        lambda data: data[:-9],
        lambda data: data[:20] + b"x" + data[21:],
    ],
)
def test_a_damaged_file_is_named_and_can_be_written_again(store, name, damage):
    values = np.random.default_rng(0).integers(0, 256, store.shape(LEFT, name))
    store.write(LEFT, 0, **{name: values})
    file = store.array(LEFT, name).files()[1]
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match="damaged") as error:
        store.read(LEFT, name)
    assert error.value.path == file
    store.write(LEFT, 128, **{name: values[128:]})
    np.testing.assert_array_equal(store.read(LEFT, name), values)


@pytest.mark.parametrize(("start", "count"), [(1, 7), (0, 8), (128, 16)])
def test_a_write_must_own_whole_chunks(store, start, count):
    with pytest.raises(ValueError, match="plane_0"):
        store.write(LEFT, start, plane_0=np.ones((count, 4, 6)))


def test_create_keeps_what_fits_and_replaces_the_rest(store):
    store.write(LEFT, 0, timestamp=np.arange(140), plane_0=np.ones((140, 4, 6)))
    store.create(LEFT, WINDOW, dtypes={"plane_0": np.uint16})
    assert store.read(LEFT, "timestamp")[69] == 69
    with pytest.raises(InputError, match="missing"):
        store.read(LEFT, "plane_0")


def test_xarray_opens_it_alone(store):
    store.create(layout.result("my run"), {"frame": 3})
    store.write(layout.result("my run"), 0, seconds=np.full((3, 2), 0.5))
    store.set_attrs(layout.result("my run"), t_b=np.eye(3))
    tree = xarray.open_datatree(store.path, engine="zarr", consolidated=False)
    assert tree.attrs["format_version"] == layout.FORMAT_VERSION
    assert tree["left/plane_1"].dims == ("source_frame", "chroma_y", "chroma_x")
    assert tree["results/my run/seconds"].sum() == 3
    assert tree["results/my run"].attrs["t_b"][1] == [0, 1, 0]
    assert store.labels() == ["my run"]


def test_a_newer_store_is_refused(store):
    store.set_attrs(format_version=layout.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match="Upgrade"):
        store.check_version()
