"""Builds the codec for a type annotation.

The receiver's own annotation decides what is built. A message never names a class.
"""

import dataclasses
import inspect
import threading
from collections import abc
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, BinaryIO, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from mergeward_checks.gates.inputs import Reports
from mergeward_checks.gates.reports.suites import SuiteReports
from mergeward_checks.gates.reports.uploaded import UploadedReports
from mergeward_checks.git import Repository
from mergeward_checks.isolation.annotations import type_hints
from mergeward_checks.isolation.codecs import (
    BytesCodec,
    ChoiceCodec,
    Codec,
    CollectionCodec,
    FileCodec,
    Interface,
    MappingCodec,
    Method,
    ModelCodec,
    OpaqueCodec,
    RecordCodec,
    RepositoryCodec,
    ScalarCodec,
    TextCodec,
    UnionCodec,
)
from mergeward_checks.isolation.workdir import HostedFolder, HostedWorkdir
from mergeward_checks.workspace.protocol import Folder, Workdir

# Protocols whose implementations parse, and so are copied to the child. Any other is called remotely.
COPIED: Mapping[object, object] = {Reports: SuiteReports | UploadedReports}

_HOSTED: Mapping[object, object] = {Workdir: HostedWorkdir, Folder: HostedFolder}
_COLLECTIONS: Mapping[object, type] = {
    **{kind: kind for kind in (tuple, list, set, frozenset)},
    **dict.fromkeys((abc.Sequence, abc.Collection, abc.Iterable), tuple),
    abc.Set: frozenset,
}


_codecs: dict[object, Codec] = {
    **{kind: ScalarCodec(kind) for kind in (NoneType, bool, int, float, str)},
    **{kind: TextCodec(kind) for kind in (Decimal, Path, date, datetime)},
    object: OpaqueCodec(),
    bytes: BytesCodec(),
    BinaryIO: FileCodec(),
    Repository: RepositoryCodec(),
}
_building = threading.RLock()


def codec_for(annotation: Any) -> Codec:
    """Raises TypeError if the type, or any that it leads to, cannot cross."""
    annotation = NoneType if annotation is None else COPIED.get(annotation, annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return codec_for(arguments[0])
    # `A | B` equals `B | A`. A cache would let each process number the members in the order it met first.
    if origin is not None and origin not in (abc.Callable, AbstractContextManager):
        return _generic(origin, arguments)
    with _building:
        if annotation not in _codecs:
            known = len(_codecs)
            try:
                _register(annotation)
            except BaseException:
                while len(_codecs) > known:
                    _codecs.popitem()
                raise
        return _codecs[annotation]


def method_of(function: Callable[..., object], *, bound: bool = False) -> Method:
    hints = type_hints(function)
    parameters = list(inspect.signature(function).parameters.values())[bound:]
    codecs = {}
    for each in parameters:
        codecs[each.name] = codec = codec_for(hints[each.name])
        if each.kind is each.VAR_POSITIONAL:
            codecs[each.name] = CollectionCodec(tuple, codec)
        elif each.kind is each.VAR_KEYWORD:
            codecs[each.name] = MappingCodec(codec_for(str), codec)
    return Method(inspect.Signature(parameters), codecs, codec_for(hints["return"]))


def _generic(origin: Any, arguments: tuple[Any, ...]) -> Codec:
    # `typing` caches its aliases too, so the order in which they list their members is not reliable.
    if origin is Literal:
        return ChoiceCodec(tuple(sorted(arguments, key=repr)))
    if origin in (Union, UnionType):
        return UnionCodec([codec_for(member) for member in sorted(arguments, key=_sort_key)])
    if origin is tuple and ... not in arguments:
        return RecordCodec(tuple, lambda *items: items, [codec_for(item) for item in arguments])
    if origin in (dict, abc.Mapping):
        return MappingCodec(*map(codec_for, arguments))
    if origin in _COLLECTIONS:
        return CollectionCodec(_COLLECTIONS[origin], codec_for(arguments[0]))
    raise _unsupported(origin)


def _sort_key(member: Any) -> tuple[int, str]:
    """A subclass comes before its base class."""
    kind = get_origin(member) or member
    return -len(getattr(kind, "__mro__", ())), getattr(kind, "__qualname__", "")


def _register(kind: Any) -> None:
    """A codec is stored before its parts are built, since a type may refer to itself."""
    if get_origin(kind) or getattr(kind, "_is_protocol", False):
        _codecs[kind] = interface = Interface(kind)
        interface.members = _members(_HOSTED.get(kind, kind))
    elif not hasattr(kind, "__mro__"):
        raise _unsupported(kind)
    elif issubclass(kind, Enum):
        _codecs[kind] = ChoiceCodec(tuple(kind))
    elif issubclass(kind, BaseModel):
        fields = {name: codec_for(field.annotation) for name, field in kind.model_fields.items()}
        _codecs[kind] = ModelCodec(kind, fields)
    elif dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        names = getattr(kind, "_fields", None) or [it.name for it in dataclasses.fields(kind) if it.init]
        _codecs[kind] = record = RecordCodec(
            kind,
            lambda *values: kind(**dict(zip(names, values, strict=True))),
            [],
            lambda value: [getattr(value, name) for name in names],
        )
        hints = type_hints(kind)
        record.fields = [codec_for(hints[name]) for name in names]
    else:
        raise _unsupported(kind)


def _members(kind: Any) -> dict[str, Method]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is AbstractContextManager:
        return {"__enter__": _positional([], arguments[0]), "__exit__": _positional([], None)}
    if origin is abc.Callable:
        return {"__call__": _positional(*arguments)}
    members = {name: Method(None, {}, codec_for(hint)) for name, hint in type_hints(kind).items()}
    for name, member in inspect.getmembers(kind):
        if name.startswith("_") and name != "__call__":
            continue
        if isinstance(member, property):
            members[name] = Method(None, {}, codec_for(type_hints(member.fget)["return"]))
        elif inspect.isfunction(member):
            members[name] = method_of(member, bound=True)
    return members


def _positional(parameters: list[Any], result: Any) -> Method:
    codecs = {f"argument{index}": codec_for(kind) for index, kind in enumerate(parameters)}
    signature = inspect.Signature([inspect.Parameter(it, inspect.Parameter.POSITIONAL_ONLY) for it in codecs])
    return Method(signature, codecs, codec_for(result))


def _unsupported(kind: object) -> TypeError:
    return TypeError(f"{kind} cannot cross to the parser process. Use a dataclass, or a Protocol.")
