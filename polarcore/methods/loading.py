"""Loading a user's function, here and again on each worker, and telling when its source has changed."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import inspect
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from polarcore.engine.code import PACKAGE, identify, imported_files
from polarcore.errors import InputError, PolarcoreError

_SCRIPT = "polarcore_own_method"
"""The module name of FILE.py, whose own may be that of a library."""


class MethodError(PolarcoreError):
    """A user's method failed. Only its own label is affected."""


@dataclass(frozen=True)
class Origin:
    """Where a function comes from: a name in a module's file, or a pickle."""

    name: str
    module: str = _SCRIPT
    file: Path | None = None
    pickled: bytes | None = None
    identity: str = ""

    @staticmethod
    def named(text: str) -> Origin:
        """From FILE.py:NAME or MODULE:NAME."""
        place, _, name = (part.strip() for part in text.rpartition(":"))
        if not place or not name.isidentifier():
            raise PolarcoreError(f"method={text}: write it as FILE.py:NAME or MODULE:NAME")
        if not place.endswith(".py"):
            return Origin(name, place, _find_module(place))._identified()
        if not (file := Path(place).expanduser().resolve()).is_file():
            raise InputError(file, "no such file")
        return Origin(name, file=file)._identified()

    @staticmethod
    def given(function: Callable[..., Any]) -> Origin:
        """From the function itself, which travels by value unless it is installed."""
        name, module = getattr(function, "__name__", type(function).__name__), inspect.getmodule(function)
        file = Path(path) if (path := getattr(module, "__file__", None)) and Path(path).is_file() else None
        by_value = [module] if module and file and not _is_installed(file) else []
        try:
            for local in by_value:
                cloudpickle.register_pickle_by_value(local)
            pickled = cloudpickle.dumps(function)
        except (TypeError, AttributeError, pickle.PicklingError) as error:
            raise MethodError(f"{name} cannot be sent to the workers ({error}). Name it as FILE.py:NAME") from None
        finally:
            for local in by_value:
                cloudpickle.unregister_pickle_by_value(local)
        return Origin(name, module.__name__ if module else _SCRIPT, file, pickled)._identified()

    @property
    def root(self) -> Path:
        """The folder that its imports start from."""
        if self.file is None:
            return Path.cwd()
        depth = self.module.count(".") + (self.file.name == "__init__.py")
        return self.file.parents[min(depth, len(self.file.parents) - 1)]

    def sources(self) -> dict[str, Path]:
        """Its file, and those of its own project that it imports."""
        if self.file is None:
            return {}
        project = self.module.partition(".")[0] if _is_installed(self.file) else None

        def follow(name: str) -> bool:
            return (top := name.partition(".")[0]) != "polarcore" and project in (None, top)

        return imported_files(self.module, self.file, self.root, follow)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Let the user's code import its neighbours, and show its failure as its own traceback."""
        root, writes_bytecode = str(self.root), sys.dont_write_bytecode
        sys.path.insert(0, root)
        sys.dont_write_bytecode = True  # A cached file would miss an edit made within the same second.
        try:
            yield
        except (Exception, SystemExit) as error:
            told = traceback.TracebackException.from_exception(error)
            while told.stack and _is_machinery(told.stack[0].filename):
                del told.stack[0]
            raise MethodError(f"the method {self.name} failed:\n{''.join(told.format()).rstrip()}") from None
        finally:
            sys.dont_write_bytecode = writes_bytecode
            with suppress(ValueError):
                sys.path.remove(root)

    def _identified(self) -> Origin:
        code = identify(self.sources()).encode() + (self.pickled or self.name.encode())
        return replace(self, identity=hashlib.sha256(code).hexdigest()[:32])


@lru_cache(maxsize=4)
def load(origin: Origin) -> Callable[..., Any]:
    """The function, as its source stood when it was named."""
    if origin.pickled:
        with origin.running():
            return pickle.loads(origin.pickled)
    assert origin.file
    if not origin.file.is_file():
        raise InputError(origin.file, "a worker cannot see this. All workers need it under the same absolute path")
    if not _is_installed(origin.file):
        for name in origin.sources():  # A worker that outlives a run may hold older versions.
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
    with origin.running():
        module = _run_script(origin.file) if origin.module == _SCRIPT else importlib.import_module(origin.module)
    if origin._identified() != origin:
        raise MethodError(f"{origin.file}: it changed during the run. Run the same command again")
    if not callable(function := getattr(module, origin.name, None)):
        known = [name for name, value in vars(module).items() if getattr(value, "__module__", 0) == module.__name__]
        raise InputError(origin.file, f"it has no function {origin.name}; it has: {', '.join(known) or 'none'}")
    return function


def _run_script(file: Path) -> ModuleType:
    module = sys.modules[_SCRIPT] = ModuleType(_SCRIPT)
    module.__file__ = str(file)
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module


def _find_module(name: str) -> Path:
    spec = None
    with Origin(name).running(), suppress(ModuleNotFoundError, ValueError):
        spec = importlib.util.find_spec(name)
    if not spec or not spec.has_location:
        raise PolarcoreError(
            f"method: no module {name} is installed, or in this folder. For a file, write FILE.py:NAME"
        )
    return Path(str(spec.origin)).absolute()


def _is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts) or file.is_relative_to(
        Path(inspect.__file__).parent
    )


def _is_machinery(file: str) -> bool:
    return file.startswith("<frozen") or "importlib" in Path(file).parts or Path(file).is_relative_to(PACKAGE)
