"""Work on the side. It gets a process, since a thread would hold the interpreter's lock."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from polarcore.errors import PolarcoreError

Result = TypeVar("Result")
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class Inline:
    """Does the work at once, so that results do not depend on the machine's speed.

    Whatever is `kept` is given to every function ahead of its own arguments, and holds their state.
    """

    def __init__(self, *kept: Any) -> None:
        self._kept = kept

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future = Future[Result]()
        future.set_result(function(*self._kept, *arguments))
        return future

    def close(self) -> None:
        pass


class Helper(Inline):
    """Does one thing after another in a process of its own, which ends when this one does.

    Unlike `multiprocessing`, it does not import the caller's script again.
    """

    def __init__(self, *kept: Any, niceness: int = 0) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(niceness)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            pipesize=1 << 20 if sys.platform == "linux" else -1,
            process_group=0,  # Ctrl-C is for us to handle.
        )
        self._thread = ThreadPoolExecutor(1)
        self._thread.submit(self._send, kept)

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self._thread.submit(self._call, function, arguments)

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        with suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)

    def _send(self, message: object) -> None:
        assert self._process.stdin
        pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()

    def _call(self, function: Callable[..., Result], arguments: tuple) -> Result:
        assert self._process.stdout
        try:
            self._send((function, arguments))
            result, error = pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise PolarcoreError("one of our processes was ended, perhaps for lack of memory") from None
        if error:
            raise error
        return result


def _serve() -> None:
    os.nice(int(sys.argv[1]))
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        kept = pickle.load(sys.stdin.buffer)
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                answer: tuple[Any, Exception | None] = function(*kept, *arguments), None
            except Exception as error:
                answer = None, error
            pickle.dump(answer, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
            sys.stdout.flush()


if __name__ == "__main__":
    _serve()
    os._exit(0)
