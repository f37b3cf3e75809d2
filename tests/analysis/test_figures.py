import xml.etree.ElementTree as ET
from itertools import combinations

import made_up
import numpy as np
import pytest

from polarcore.analysis.figures import picture_grid, save_figure, trace_figure
from polarcore.errors import PolarcoreError


def test_a_plot_has_its_data_units_and_labels_as_typed(tmp_path):
    results = made_up.traces(20), made_up.traces(20, r"_<a> $\nonsense$")
    figure = trace_figure(results, "disparity_x")
    np.testing.assert_array_equal(figure.axes[1].lines[1].get_ydata(), results[0].values["disparity_x"][:, 1])
    save_figure(figure, tmp_path / "plot.svg")
    assert {"Disparity x (px)", "Time (s)", results[1].label} <= set(
        ET.parse(tmp_path / "plot.svg").getroot().itertext()
    )
    save_figure(figure, tmp_path / "plot.pdf")
    assert b"/CIDFontType2" in (tmp_path / "plot.pdf").read_bytes()


@pytest.mark.parametrize("count", [3, 7, 16])
def test_captions_overlap_neither_each_other_nor_the_page_edge(count):
    columns = [f"temporal,smoothing={number},window=wide" for number in range(count)]
    row = dict.fromkeys(columns, np.zeros((40, 100, 3)))
    figure = picture_grid({"a session with a rather long name": row, "bob": row}, columns)
    figure.draw_without_rendering()
    texts = [axis.label for axes in figure.axes for axis in (axes.xaxis, axes.yaxis) if axis.label.get_text()]
    boxes = [artist.get_window_extent() for artist in (*texts, *figure.axes)]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_label_keeps_its_colour_in_any_company():
    mine = made_up.traces(20, "mine")
    alone, second = (trace_figure(results, "flicker") for results in ([mine], [made_up.traces(20, "another"), mine]))
    assert alone.axes[0].lines[0].get_color() == second.axes[0].lines[1].get_color()


def test_an_unknown_trace_lists_the_known():
    with pytest.raises(PolarcoreError, match="choose from flicker"):
        trace_figure([], "flikker")
