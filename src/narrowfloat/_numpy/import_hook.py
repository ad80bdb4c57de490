"""Runs code just after a module is imported, without importing it now."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Hook:
    """A finder that lets the others find one module, and wraps its loader."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name, self._action = name, action
        self._is_asking_others = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_asking_others:
            return None
        self._is_asking_others = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_asking_others = False
        if spec:
            spec.loader = _Loader(spec.loader, self._finish)
        return spec  # type: ignore[no-any-return]

    def _finish(self) -> None:
        # A new list, because an import in another thread may be going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        self._action()


class _Loader:
    """Stands in for a module's loader until the module starts to run."""

    def __init__(self, loader: Any, finish: Callable[[], None]) -> None:
        self._loader, self._finish = loader, finish

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        spec: Any = module.__spec__
        module.__loader__ = spec.loader = self._loader
        self._loader.exec_module(module)
        self._finish()


def after_import(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        importlib.import_module(name)  # waits, if another thread is still importing it
        action()
    else:
        sys.meta_path.insert(0, _Hook(name, action))
