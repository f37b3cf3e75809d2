import errno

import pytest

from polarcore.errors import InputError
from polarcore.flows.tasks import is_passing_fault


def caused_by(cause):
    error = InputError("left.mp4", "cannot be read")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "passing"),
    [
        (OSError(errno.ESTALE, "stale handle"), True),
        (caused_by(OSError(errno.EIO, "input/output")), True),
        (ConnectionResetError(), True),
        (OSError(errno.ENOSPC, "full"), False),
        (caused_by(FileNotFoundError(errno.ENOENT, "gone")), False),
        (ValueError(), False),
    ],
)
def test_only_passing_faults_are_retried(error, passing):
    assert is_passing_fault(error) is passing
