"""pandas and SciPy, imported when they are first used.

They take half a second and 60 MB, which `greycard ita` and a web process that only serves raters
are spared.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class _OnDemand:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._module), name)


if TYPE_CHECKING:
    import pandas as pd
    from scipy import special
else:
    pd, special = _OnDemand("pandas"), _OnDemand("scipy.special")

__all__ = ["pd", "special"]
