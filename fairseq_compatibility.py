"""Lets fairseq, which is no longer maintained, import on today's Python and torch.

`fairseq-train` imports fairseq before it reads `--user-dir`, too early for a plugin to help. So
`fairseq_compatibility.pth` has Python import this module when it starts. It then does nothing until
something imports fairseq, and it changes no file. It lies outside `fairseq_pivot`, because fairseq
refuses a `--user-dir` that was imported earlier.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # importing `typing` would slow the start of every Python program
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType

    type Execute = Callable[[ModuleType], None]


def _import_fairseq(execute: Execute, module: ModuleType) -> None:
    """Lend fairseq two names while it imports: Python 3.15 and torch 2.16 have dropped them."""
    import dataclasses

    import torch

    names = (
        (dataclasses, "_MISSING_TYPE", type(dataclasses.MISSING)),
        (torch.jit, "script", lambda function: function),  # its five helpers run uncompiled
    )
    lent = [(owner, name, value) for owner, name, value in names if not hasattr(owner, name)]
    for owner, name, value in lent:
        setattr(owner, name, value)
    try:
        execute(module)
    finally:
        for owner, name, _ in lent:
            delattr(owner, name)


def _import_dataclass_utils(execute: Execute, module: ModuleType) -> None:
    """Have fairseq recognise `Optional[int]`, which Python 3.14 prints as `int | None`."""
    execute(module)
    stock = module.interpret_dc_type

    def interpret_dc_type(field_type: object) -> object:
        members: Sequence[object] = getattr(field_type, "__args__", ())
        return members[0] if type(None) in members else stock(field_type)

    vars(module)["interpret_dc_type"] = interpret_dc_type


def _import_iterators(execute: Execute, module: ModuleType) -> None:
    """Fork workers on Linux, as before Python 3.14. Its fork server fails on fairseq's batches."""
    import multiprocessing.context

    execute(module)
    if sys.platform == "linux":  # `set_start_method` would forbid the program its own choice
        default = vars(multiprocessing.context._default_context)
        default["_default_context"] = multiprocessing.get_context("fork")


_IMPORTS = {
    "fairseq": _import_fairseq,
    "fairseq.data.iterators": _import_iterators,
    "fairseq.dataclass.utils": _import_dataclass_utils,
}


class _Finder:
    """Finds the modules of `_IMPORTS` as Python would, and runs each through its function."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _IMPORTS or not (spec := PathFinder.find_spec(name, path)):
            return None
        if loader := spec.loader:
            execute = loader.exec_module
            vars(loader)["exec_module"] = lambda module: _IMPORTS[name](execute, module)
        return spec


sys.meta_path.insert(0, _Finder)
