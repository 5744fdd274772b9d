"""Operators, panels, menus and preferences.

Every module of `_PACKAGES` is registered: first the classes in its `CLASSES`, if it has any, and
then its `register` function, if it has one. A panel's position is its `bl_order`.

Enabling the add-on must not load numpy or scipy, so functions import the modules that need them.
"""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any

import bpy

from . import hooks, operators, panels, settings
from .base import state, surface_timer
from .hooks import live_edit
from .settings import catalogue

_PACKAGES = (settings, operators, panels, hooks)


def _import_modules() -> list[ModuleType]:
    return [
        import_module(module.name)
        for package in _PACKAGES
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]


def _list_classes() -> list[Any]:
    """Return the classes to register. A sub-panel comes after its parent, which it needs."""
    classes = [cls for module in _import_modules() for cls in getattr(module, "CLASSES", ())]
    parent_names = {cls.__name__: getattr(cls, "bl_parent_id", "") for cls in classes}

    def count_ancestors(name: str) -> int:
        return 1 + count_ancestors(parent_names[name]) if parent_names.get(name) else 0

    return sorted(dict.fromkeys(classes), key=lambda cls: count_ancestors(cls.__name__))


def register() -> None:
    """Create the interface's state, then register its classes and hooks."""
    state.create_ui_state()
    for cls in _list_classes():
        bpy.utils.register_class(cls)
    for module in _import_modules():
        if hasattr(module, "register"):
            module.register()


def unregister() -> None:
    """Undo `register`, and stop the timers and child processes."""
    live_edit.stop_timer()
    surface_timer.stop_timer()
    for module in reversed(_import_modules()):
        if hasattr(module, "unregister"):
            module.unregister()
    for cls in reversed(_list_classes()):
        bpy.utils.unregister_class(cls)
    catalogue.clear_caches()
    state.destroy_ui_state()
