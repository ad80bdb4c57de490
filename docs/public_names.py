"""Finds the public API, for the site's API page and for the test of the docstrings."""

import importlib
import pkgutil
from types import ModuleType

import narrowfloat


def public_modules() -> list[ModuleType]:
    """The package, and those of its submodules that export names."""
    submodules = [
        importlib.import_module(f"narrowfloat.{found.name}")
        for found in pkgutil.iter_modules(narrowfloat.__path__)
        if not found.name.startswith("_")
    ]
    return [module for module in (narrowfloat, *submodules) if hasattr(module, "__all__")]


def has_own_docstring(name: str, value: object) -> bool:
    """False for a constant, an alias and a name of NumPy's, which api.md describes in a table."""
    is_numpys = getattr(value, "__module__", None) == "numpy"
    return callable(value) and getattr(value, "__name__", None) == name and not is_numpys


def documented(module: ModuleType) -> dict[str, object]:
    """The module's public functions, ufuncs and classes, by name."""
    values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return {name: value for name, value in values.items() if has_own_docstring(name, value)}
