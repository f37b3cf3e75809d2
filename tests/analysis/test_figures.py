import xml.etree.ElementTree as ET

import made_up
import numpy as np
import pytest

from polarcore.analysis.figures import save_figure, trace_figure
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


def test_an_unknown_trace_lists_the_known():
    with pytest.raises(PolarcoreError, match="choose from flicker"):
        trace_figure([], "flikker")
