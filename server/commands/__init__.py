"""The commands: one file for each family, and one declaration for each command."""

import importlib
import pkgutil

from server.commands.registry import COMMANDS

for _family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_family.name}")

__all__ = ["COMMANDS"]
