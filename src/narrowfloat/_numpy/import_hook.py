"""Runs code just after a module is imported, without importing it now."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_actions: dict[str, list[Callable[[], None]]] = {}


class _Finder:
    """Lets the other finders find a module that has an action, and wraps its loader.

    It never leaves `sys.meta_path`, which imports in other threads may be reading or changing.
    """

    def __init__(self) -> None:
        self._being_found: set[str] = set()  # Python asks finders in one thread at a time

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in _actions or name in self._being_found:
            return None
        self._being_found.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._being_found.remove(name)
        if spec:
            spec.loader = _Loader(spec.loader, name)
        return spec  # type: ignore[no-any-return]


class _Loader:
    """Stands in for a module's loader until the module starts to run."""

    def __init__(self, loader: Any, name: str) -> None:
        self._loader, self._name = loader, name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        spec: Any = module.__spec__
        module.__loader__ = spec.loader = self._loader
        self._loader.exec_module(module)
        for action in _actions.pop(self._name, ()):
            action()


def after_import(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        importlib.import_module(name)  # waits, if another thread is still importing it
        action()
    else:
        _actions.setdefault(name, []).append(action)


sys.meta_path.insert(0, _Finder())
