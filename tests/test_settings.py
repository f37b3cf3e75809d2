import pytest

from polarcore.errors import PolarcoreError
from polarcore.settings import parse_settings


def test_a_key_reaches_its_method_s_section():
    settings = parse_settings("paper", ["Iterations = 5", "crf=20"])
    assert (settings.tuning["iterations"], settings.encoding.crf) == (5, 20)
    assert settings.as_typed()["iterations"] == 5


@pytest.mark.parametrize(
    ("method", "override", "message"),
    [
        ("temporal", "eye_prio=0", "Did you mean 'eye_prior'"),
        ("temporal", "potts=3", "temporal has no such setting"),
        ("temporal", "crf", "KEY=VALUE"),
        ("temporal", "iterations=many", "iterations=many"),
        ("tempral", "crf=20", "method=tempral"),
    ],
)
def test_mistakes_are_named(method, override, message):
    with pytest.raises(PolarcoreError, match=message):
        parse_settings(method, [override])
