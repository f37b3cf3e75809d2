"""Recover the eyes of people in polarized 3D glasses from filtered stereo video."""

import importlib
from typing import TYPE_CHECKING, Any

from polarcore.errors import InputError, PolarcoreError

if TYPE_CHECKING:
    from polarcore.analysis.collect import traces_dataset, traces_table
    from polarcore.analysis.layers_figure import layers_figure
    from polarcore.analysis.paper_figures import comparison_figure
    from polarcore.api import process
    from polarcore.enhance.stills import enhance_pair
    from polarcore.live.enhancer import LiveEnhancer
    from polarcore.methods.own import halo
    from polarcore.store.datasets import open_layers, open_results

__all__ = [
    "InputError",
    "LiveEnhancer",
    "PolarcoreError",
    "comparison_figure",
    "enhance_pair",
    "halo",
    "layers_figure",
    "open_layers",
    "open_results",
    "process",
    "traces_dataset",
    "traces_table",
]

_HOMES = {
    "LiveEnhancer": "live.enhancer",
    "comparison_figure": "analysis.paper_figures",
    "enhance_pair": "enhance.stills",
    "halo": "methods.own",
    "layers_figure": "analysis.layers_figure",
    "open_layers": "store.datasets",
    "open_results": "store.datasets",
    "process": "api",
    "traces_dataset": "analysis.collect",
    "traces_table": "analysis.collect",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
