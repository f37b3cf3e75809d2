"""From a scene file and command-line options to a Scene."""

from collections.abc import Iterable
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from polarcore.errors import InputError, PolarcoreError
from polarcore.session.typed import plain_key, read_model, validate
from polarcore.simulate.scene import Scene
from polarcore.simulate.variety import random_scene


def requested_scene(
    file: Path | None, overrides: Iterable[str], *, random: int | None = None, **options: Path | int | None
) -> Scene:
    """A random scene or the default one, changed by the file, the options that are given and `KEY=VALUE` texts."""
    values = {} if random is None else random_scene(random).model_dump(exclude_unset=True)
    values |= read_model(file, Scene).model_dump(exclude_unset=True) if file else {}
    values |= {key: str(value) for key, value in options.items() if value is not None}
    values |= dict(map(_setting, overrides))
    try:
        return validate(values, Scene, Path("options"))
    except InputError as error:
        raise PolarcoreError("; ".join(error.causes)) from None


def _setting(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if not equals:
        raise PolarcoreError(f"--set {text}: write it as KEY=VALUE")
    try:
        return plain_key(key), YAML(typ="base", pure=True).load(value) if value.startswith("[") else value.strip()
    except YAMLError:
        raise PolarcoreError(f"--set {text}: a list is written as [a, b], and a list of lists as [[a, b]]") from None
