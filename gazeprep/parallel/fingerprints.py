"""Digests that change whenever a result could."""

from __future__ import annotations

import dis
import hashlib
import os
import pickle
import sys
import sysconfig
import uuid
from collections.abc import Callable, Iterator
from functools import cache, cached_property, reduce
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

from gazeprep.core.versions import __version__

_LIBRARIES = ("numba", "numpy", "pandas", "pyarrow", "scipy", "shapely")
_PACKAGES = ("gazeprep", "aoi_layouts", "maaddm_bridge")
_INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
# What Python, abc, copyreg and dataclasses keep in a class besides what its author wrote.
_CLASS_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__firstlineno__", "__annotations__", "__abstractmethods__", "_abc_impl"),
    *("__slotnames__", "__dataclass_fields__", "__dataclass_params__", "__repr__"),
}


def file_hash(path: Path) -> str | None:
    """The SHA-256 of a file's content; None if it cannot be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


@cache
def library_versions() -> dict[str, str]:
    """The versions that a run's numbers can depend on."""
    python = ".".join(map(str, sys.version_info[:3]))
    return {
        "gazeprep": __version__,
        "python": python,
        **{name: version(name) for name in _LIBRARIES},
    }


def fingerprint(*things: Any) -> str:
    """A digest of these things, of gazeprep's code and of its libraries' versions.

    A user's function or class counts by its code, with all that it closes over and calls. What cannot be
    digested, such as an open file, gets a digest that never comes again.
    """
    digest = hashlib.sha256()
    try:
        _ContentPickler(digest.update).dump((library_versions(), _code_digest(), things))
    except Exception:  # A user's object can fail to pickle in any way.
        digest.update(uuid.uuid4().bytes)
    return digest.hexdigest()


@cache
def _code_digest() -> str:
    """An install from git changes without a new version number, so the source files count too."""
    stamps = []
    for package in _PACKAGES:
        for folder, subfolders, names in os.walk(Path(__file__).parents[2] / package):
            subfolders[:] = set(subfolders) - {"__pycache__"}
            for name in names:
                status = Path(folder, name).stat()
                stamps.append((name, status.st_size, status.st_mtime_ns))
    return hashlib.sha256(ascii(sorted(stamps)).encode()).hexdigest()


class _ContentPickler(pickle.Pickler):
    """Pickles equal tables and equal code to equal bytes, however their memory is laid out."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=4)
        self.fast = True  # Without the memo, the bytes do not depend on which objects are shared.
        self._described: list[Any] = []

    def reducer_override(self, thing: Any) -> Any:
        content = self._content(thing)
        return NotImplemented if content is None else (list, (content,))

    def _content(self, thing: Any) -> list[Any] | None:
        if isinstance(thing, FunctionType | type):
            return self._definition(thing)
        if isinstance(thing, ModuleType):
            return [thing.__name__, _installed_stamp(thing.__name__)]
        if isinstance(thing, CodeType):
            constants = [
                sorted(map(repr, one)) if isinstance(one, frozenset) else one for one in thing.co_consts
            ]
            return [thing.co_code, thing.co_names, thing.co_varnames, constants]
        if isinstance(thing, MappingProxyType):
            return list(thing.items())
        kind = type(thing)
        if kind.__name__ == "DataFrame":
            return [thing.index.tolist(), *(column for _, column in thing.items())]
        if kind.__name__ == "Series":
            cells = thing.to_numpy().tobytes() if thing.dtype.kind in "bif" else thing.tolist()
            return [thing.name, str(thing.dtype), cells]
        if hasattr(kind, "model_fields"):
            return [kind, *thing]
        if isinstance(thing, property):
            return [thing.fget]
        if isinstance(thing, cached_property):
            return [thing.func]
        # numba's and functools' decorators, and static and class methods, keep the plain function here.
        return [kind, thing.__wrapped__] if callable(getattr(thing, "__wrapped__", None)) else None

    def _definition(self, thing: FunctionType | type) -> list[Any] | None:
        if thing is list:  # It stands for everything else.
            return None
        name = [thing.__module__, thing.__qualname__]
        stamp = _installed_stamp(thing.__module__)
        if stamp is not None and (
            "<" not in thing.__qualname__ if isinstance(thing, type) else _has_its_name(thing)
        ):
            return [*name, stamp]
        if thing in self._described:
            return [*name, self._described.index(thing)]
        self._described.append(thing)
        if isinstance(thing, type):
            members = [pair for pair in vars(thing).items() if pair[0] not in _CLASS_BOOKKEEPING]
            return [*name, thing.__bases__, members]
        closure = [cell.cell_contents for cell in thing.__closure__ or ()]
        own = [thing.__code__, thing.__defaults__, thing.__kwdefaults__, vars(thing), closure]
        return [*name, *own, stamp if stamp is not None else list(_used_by(thing, closure))]


def _has_its_name(function: FunctionType) -> bool:
    """False for one that was made at run time, whose name says nothing about what it closes over."""
    owner = sys.modules.get(function.__module__)
    return (
        reduce(lambda inner, name: getattr(inner, name, None), function.__qualname__.split("."), owner)
        is function
    )


@cache
def _installed_stamp(module: str | None) -> int | None:
    """When a library's module was installed; None for a user's own code, which can change at any time."""
    package, file = str(module).partition(".")[0], getattr(sys.modules.get(str(module)), "__file__", None)
    if package in _PACKAGES or (package in sys.stdlib_module_names and not file):
        return 0
    is_installed = file and file.startswith(_INSTALLED) and package != "__main__"
    return Path(str(file)).stat().st_mtime_ns if is_installed else None


def _used_by(function: FunctionType, closure: list[Any]) -> Iterator[Any]:
    """The globals that a function names, and what it names in the user's own modules."""
    steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
    names = dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname)
    loaded = dict.fromkeys(step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    used = [function.__globals__[name] for name in loaded if name in function.__globals__]
    yield used
    # What a function imports when it runs is imported here, to be read. A relative import fails, and is not cached.
    imported = [import_module(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
    modules = [one for one in (*used, *closure, *imported) if isinstance(one, ModuleType)]
    for module in modules:
        if _installed_stamp(module.__name__) is None:
            members = [vars(module)[name] for name in names if name in vars(module)]
            modules += [one for one in members if isinstance(one, ModuleType) and one not in modules]
            yield members


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
