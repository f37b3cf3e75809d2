import made_up
import numpy as np
import pandas as pd
import pytest

from polarcore.analysis.collect import traces_dataset, traces_table
from polarcore.analysis.paper_figures import comparison_figure
from polarcore.analysis.traces import write_traces_csv
from polarcore.errors import InputError


def test_sessions_of_different_lengths_and_labels_share_one_object(tmp_path):
    short, long = made_up.traces(5), made_up.traces(8, "paper")
    made_up.store(tmp_path / "a", short, tags={"light": "dim"})
    made_up.store(tmp_path / "b", long)

    table = traces_table(tmp_path)
    assert table.groupby(["session", "label"]).size().to_dict() == {("a", "temporal"): 10, ("b", "paper"): 16}
    assert len(traces_table(tmp_path / "b")) == 16

    dataset = traces_dataset(tmp_path)
    np.testing.assert_array_equal(dataset.disparity_x.sel(session="b", label="paper"), long.values["disparity_x"])
    assert dataset.flicker.sel(session="a", label="paper").isnull().all()
    assert dataset.flicker.units == "grey level"
    assert dataset.tag_light.sel(session="a") == "dim"
    assert dataset.time.sel(session="b", frame=6) == pytest.approx(0.2)


def test_a_folder_with_no_results_is_named(tmp_path):
    with pytest.raises(InputError, match="no results here"):
        traces_table(tmp_path)


def test_the_csv_has_a_row_for_each_frame_and_eye(tmp_path):
    traces = made_up.traces(4100)
    write_traces_csv(tmp_path / "traces.csv", traces, np.column_stack([np.arange(4100) + 7, np.full(4100, -1)]))
    table = pd.read_csv(tmp_path / "traces.csv", keep_default_na=False, na_values=[""])
    assert table.iloc[-1][["frame", "eye", "left_frame", "right_frame"]].tolist() == [4099, 1, 4106, -1]
    for name, values in traces.values.items():
        np.testing.assert_allclose(table[name], values.ravel(), rtol=1e-4)


@pytest.mark.parametrize("combine", [traces_dataset, comparison_figure])
def test_two_sessions_of_one_name_are_not_taken_for_one(tmp_path, combine):
    for out in ("monday", "friday"):
        made_up.store(tmp_path / out / "a", made_up.traces(5))
    with pytest.raises(InputError, match=r"friday.*same name.*monday"):
        combine(tmp_path / "monday", tmp_path / "friday")


def test_a_session_that_is_named_twice_counts_once(tmp_path):
    made_up.store(tmp_path / "a", made_up.traces(5))
    assert traces_dataset(tmp_path, tmp_path / "a").session.values.tolist() == ["a"]
