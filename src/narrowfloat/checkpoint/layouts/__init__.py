"""One module for each tool's way to store quantised weights in safetensors files.

A module has `METHODS`, its values of "quant_method", and `read(parts, settings)`, which gives the
weights by name. If its tool records the settings elsewhere than in config.json's
`quantization_config`, it also has `find_settings(folder, config, parts)`, which may give None.
"""

import functools
import importlib
import pkgutil
from types import ModuleType


@functools.cache
def modules() -> list[ModuleType]:
    names = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]
    return [importlib.import_module(f"{__name__}.{name}") for name in names]


def by_method() -> dict[str, ModuleType]:
    return {method: module for module in modules() for method in module.METHODS}
