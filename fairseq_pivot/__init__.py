"""Translation for a low-resource language pair, trained through a pivot language.

This module imports nothing heavy. `import fairseq_pivot.tasks` registers the fairseq plugin.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import fairseq_compatibility  # noqa: F401 (for a Python that started before it was installed)
from fairseq_pivot.errors import PivotError

if TYPE_CHECKING:
    from fairseq_pivot.experiment.planning.methods import all_pivots
    from fairseq_pivot.experiment.planning.stages import System
    from fairseq_pivot.experiment.planning.trial import Trial
    from fairseq_pivot.experiment.run import run
    from fairseq_pivot.inference.translator import Translator

__all__ = ["PivotError", "System", "Translator", "Trial", "all_pivots", "run"]

_MODULES = {
    "all_pivots": "experiment.planning.methods",
    "System": "experiment.planning.stages",
    "Trial": "experiment.planning.trial",
    "run": "experiment.run",
    "Translator": "inference.translator",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
