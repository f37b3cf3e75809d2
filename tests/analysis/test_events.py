import made_up
import numpy as np
import pytest

from polarcore.analysis.events import find_events
from polarcore.analysis.summary import summarise


def glitch(traces, frame, eye=0, flicker=8.0, **steps):
    traces.values["flicker"][frame : frame + 2, eye] = flicker, flicker * 1.1
    for trace, step in steps.items():
        traces.values[trace][frame, eye] += step
    return traces


@pytest.mark.parametrize(
    ("steps", "causes"),
    [
        ({"scale_b": 0.3}, ["scale"]),
        ({"disparity_y": -2}, ["disparity"]),
        ({"tracking_slip": 3}, ["tracking"]),
        ({"exposure": 0.2}, ["exposure"]),
        ({"clipped": 0.2}, ["clipping"]),
        ({"tracking_slip": 3, "disparity_x": 3, "scale_g": 0.3}, ["tracking", "disparity", "scale"]),
        ({"tracking_slip": 0.7, "scale_g": 1}, ["scale", "tracking"]),
        ({}, []),
    ],
)
def test_a_glitch_is_one_event_on_its_frame_blamed_on_what_jumped(steps, causes):
    (event,) = find_events(glitch(made_up.traces(), 70, 1, **steps))
    assert (event.frame, event.eye, event.start, event.stop) == (71, 1, 70, 72)
    assert event.onset == (70 if causes else 71)
    assert [jump.cause for jump in event.jumps] == causes
    assert event.cause == (causes[0] if causes else "unexplained")


def test_a_jump_that_does_not_show_is_no_event():
    traces = glitch(made_up.traces(), 70, flicker=2, scale_g=1)
    assert find_events(traces) == []
    assert summarise(traces).verdict == "good"


def test_a_face_that_moves_hard_raises_no_event():
    traces = glitch(made_up.traces(), 70, flicker=5)
    traces.values["face_change"][70:72] = 4
    assert find_events(traces) == []


def test_the_worst_frame_leads_the_events_even_if_the_face_moved_with_it():
    traces = glitch(glitch(made_up.traces(), 7, flicker=10), 32, 1, flicker=6, clipped=0.2)
    traces.values["face_change"][7:9] = 9
    traces.values["lens_change"][32:34] = 20
    summary = summarise(traces)
    assert [(event.frame, event.cause) for event in summary.events] == [(8, "motion"), (33, "clipping")]
    assert [event.flicker for event in summary.events] == pytest.approx([11, 6.6])
    assert (summary.worst, summary.peak, summary.cause) == ((8, 0), summary.events[0].flicker, "motion")


def test_a_trace_that_always_jitters_is_not_blamed_for_one_frame():
    traces = glitch(made_up.traces(), 70, scale_g=0.2)
    traces.values["disparity_x"][::2] += 3
    assert [jump.cause for jump in find_events(traces)[0].jumps] == ["scale"]


def test_steady_flicker_is_poor_and_put_down_to_the_trace_that_it_follows():
    traces = made_up.traces()
    traces.values["scale_g"] += np.random.default_rng(1).uniform(-0.1, 0.1, (200, 2))
    traces.values["flicker"][1:] = 6 + 10 * np.abs(np.diff(traces.values["scale_g"], axis=0))
    summary = summarise(traces)
    assert (summary.events, summary.verdict, summary.cause) == ([], "poor", "scale")


def test_frames_that_were_not_enhanced_count_against_a_result():
    traces = made_up.traces()
    traces.values["strength"][50:150], traces.values["status"][50:150] = 0, 2
    summary = summarise(traces)
    assert (summary.verdict, summary.unenhanced) == ("poor", 0.5)
    assert "frames 50 to 149, when a lens was covered" in summary.sentences[-1]


def test_a_still_has_no_flicker_to_measure():
    summary = summarise(made_up.traces(1))
    assert np.isnan(summary.flicker)
    assert "could not be measured" in summary.sentences[1]


@pytest.mark.parametrize(("second", "spans"), [(74, [(70, 76)]), (75, [(70, 72), (75, 77)])])
def test_two_quiet_frames_do_not_end_an_event_but_three_do(second, spans):
    events = find_events(glitch(glitch(made_up.traces(), 70), second))
    assert sorted((event.start, event.stop) for event in events) == spans
