"""The identity of code: a hash of a module's source, and of every module of the same project that it imports."""

import ast
import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]

_NO_EFFECT = tuple(
    f"polarcore.{name}" for name in ("engine", "runs", "errors", "files", "settings", "methods.registry", "methods.own")
)
"""Modules that decide what runs, or whose values reach a key as arguments."""

# Parsing whole files would take longer than the rest of a run that has nothing to do.
_IMPORT = re.compile(rb"^[ \t]*(from[ \t]+\S+[ \t]+import[ \t]*\([^)]*\)|(?:from|import)[ \t](?:\\\r?\n|.)*)", re.M)


@cache
def own_code(module: str) -> str:
    """The identity of one of polarcore's modules. Each run clears the cache, since its workers load the code anew."""
    file = module_file(module, PACKAGE.parent)

    def follow(name: str) -> bool:
        return name.startswith("polarcore.") and not name.startswith(_NO_EFFECT)

    return identify(imported_files(module, file, PACKAGE.parent, follow)) if file else module


@cache
def whole_code() -> str:
    """The identity of the whole library, as this process first saw it."""
    return identify({str(file): file for file in PACKAGE.rglob("*.py") if not file.is_relative_to(PACKAGE / "flows")})


def identify(files: dict[str, Path]) -> str:
    """A hash of the files' contents, wherever they lie. A module's fitted parameters, in NAME.npz, count too."""
    parameters = [path.read_bytes() for file in files.values() if (path := file.with_suffix(".npz")).is_file()]
    sources = [_read(file)[0] for file in files.values()]
    return hashlib.sha256(b"".join(sorted(sources + parameters))).hexdigest()[:32]


def imported_files(module: str, file: Path, root: Path, follow: Callable[[str], bool]) -> dict[str, Path]:
    """By module name, this file and those under `root` that it imports, directly or not."""
    found, waiting, tried = {module: file}, [module], {module}
    while waiting:
        importer = waiting.pop()
        for name in set(_imports(importer, found[importer])) - tried:
            tried.add(name)
            if follow(name) and (path := module_file(name, root)):
                found[name] = path
                waiting.append(name)
    return found


def module_file(module: str, root: Path) -> Path | None:
    path = root.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", Path(f"{path}.py")) if file.is_file()), None)


def _imports(module: str, file: Path) -> Iterator[str]:
    """Every name that may be a module, with the packages above it."""
    package = module.split(".")[: None if file.name == "__init__.py" else -1]
    for level, dotted in _read(file)[1]:
        parts = [*(package[: len(package) - level + 1] if level else ()), *dotted.split(".")]
        yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _read(file: Path) -> tuple[bytes, list[tuple[int, str]]]:
    return _parse(file.read_bytes())


@lru_cache(maxsize=1024)
def _parse(source: bytes) -> tuple[bytes, list[tuple[int, str]]]:
    """The source's hash, and the level and dotted name of all that it imports."""
    names = []
    for statement in _IMPORT.findall(source.removeprefix(b"\xef\xbb\xbf")):
        with suppress(SyntaxError, ValueError):  # a sentence in a docstring
            for node in ast.parse(statement.strip()).body:
                if isinstance(node, ast.Import):
                    names += [(0, alias.name) for alias in node.names]
                elif isinstance(node, ast.ImportFrom):
                    names += [(node.level, f"{node.module or ''}.{alias.name}".strip(".")) for alias in node.names]
    return hashlib.sha256(source).digest(), names
