"""How a value of each kind is written to a message between processes, and read from one."""

import inspect
import os
from abc import ABC, abstractmethod
from collections import abc
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Any, Protocol

from pydantic import BaseModel

from mergeward_checks.git import Repository
from mergeward_checks.isolation.channel import Attachments, ProtocolError
from mergeward_checks.isolation.workdir import CollectingFolder, MaskingWorkdir
from mergeward_checks.workspace.protocol import Folder, Workdir


class References(Protocol):
    """The objects that one process lets the other call."""

    resources: ExitStack  # closed when the task ends

    def export(self, target: object, interface: "Interface") -> int: ...

    def resolve(self, number: int, interface: "Interface") -> object: ...


@dataclass
class Parcel:
    """One message that is being written or read."""

    references: References
    attachments: Attachments


class Codec(ABC):
    kinds: type | tuple[type, ...] = object

    def accepts(self, value: object) -> bool:
        """Chooses among the members of a union."""
        return isinstance(value, self.kinds)

    @abstractmethod
    def encode(self, value: Any, parcel: Parcel) -> Any: ...

    @abstractmethod
    def decode(self, plain: Any, parcel: Parcel) -> Any:
        """May raise any error for a message of the wrong shape."""


def _expect(plain: Any, kinds: type | tuple[type, ...]) -> Any:
    if not isinstance(plain, kinds):
        raise ProtocolError(f"Expected {kinds}, got {type(plain).__name__}.")
    return plain


class ScalarCodec(Codec):
    def __init__(self, kind: type) -> None:
        self.kinds = (int, float) if kind is float else kind

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return None if self.kinds is NoneType else value  # a callback's result that nobody asked for

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return _expect(plain, self.kinds)


class OpaqueCodec(Codec):
    """Nothing can be done with an `object`, so nothing is sent."""

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return None

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return None


class TextCodec(Codec):
    def __init__(self, kind: type) -> None:
        self.kinds, self._parse = kind, getattr(kind, "fromisoformat", kind)

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return str(value)

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return self._parse(_expect(plain, str))


class ChoiceCodec(Codec):
    """A literal or an enum."""

    def __init__(self, choices: tuple[object, ...]) -> None:
        self._choices = choices

    def accepts(self, value: object) -> bool:
        return value in self._choices

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return self._choices.index(value)

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return self._choices[plain]


class BytesCodec(Codec):
    kinds = bytes

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return parcel.attachments.content.write(value)

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return parcel.attachments.content.read(_expect(plain, int))


class FileCodec(Codec):
    """The descriptor moves to the other process."""

    def accepts(self, value: object) -> bool:
        return hasattr(value, "fileno")

    def encode(self, value: Any, parcel: Parcel) -> Any:
        parcel.attachments.files.append(value)
        return bool(value.writable())

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return os.fdopen(parcel.attachments.descriptors.pop(0), "wb" if plain else "rb")


class RepositoryCodec(Codec):
    """The child reads the mirror with its own git."""

    kinds = Repository

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return str(value.root)

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return parcel.references.resources.enter_context(Repository(Path(plain)))


class UnionCodec(Codec):
    def __init__(self, members: list[Codec]) -> None:
        # A reference accepts anything, so it is tried last.
        self._members = sorted(members, key=lambda member: isinstance(member, Interface))

    def accepts(self, value: object) -> bool:
        return any(member.accepts(value) for member in self._members)

    def encode(self, value: Any, parcel: Parcel) -> Any:
        for index, member in enumerate(self._members):
            if member.accepts(value):
                return [index, member.encode(value, parcel)]
        raise TypeError(f"A {type(value).__name__} is not among the annotated types.")

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        index, content = plain
        return self._members[index].decode(content, parcel)


class CollectionCodec(Codec):
    def __init__(self, kind: type, item: Codec) -> None:
        self._kind, self._item = kind, item

    def accepts(self, value: object) -> bool:
        return isinstance(value, abc.Iterable) and not isinstance(value, str | bytes | Mapping)

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return [self._item.encode(item, parcel) for item in value]

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return self._kind([self._item.decode(item, parcel) for item in _expect(plain, list)])


class MappingCodec(Codec):
    kinds = Mapping

    def __init__(self, key: Codec, value: Codec) -> None:
        self._items = CollectionCodec(dict, RecordCodec(tuple, lambda *pair: pair, [key, value]))

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return self._items.encode(value.items(), parcel)

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        return self._items.decode(plain, parcel)


class RecordCodec(Codec):
    """A fixed number of values, in order."""

    def __init__(
        self,
        kind: type,
        build: Callable[..., object],
        fields: list[Codec],
        split: Callable[[Any], abc.Iterable[object]] = iter,
    ) -> None:
        self.kinds, self._build, self.fields, self._split = kind, build, fields, split

    def encode(self, value: Any, parcel: Parcel) -> Any:
        pairs = zip(self.fields, self._split(value), strict=True)
        return [field.encode(item, parcel) for field, item in pairs]

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        pairs = zip(self.fields, _expect(plain, list), strict=True)
        return self._build(*[field.decode(item, parcel) for field, item in pairs])


class ModelCodec(Codec):
    """The operator's validated files. Only what they set is sent, as a policy layer depends on that."""

    def __init__(self, kind: type[BaseModel], fields: Mapping[str, Codec]) -> None:
        self.kinds = self._kind = kind
        self._fields = fields

    def encode(self, value: Any, parcel: Parcel) -> Any:
        names = value.model_fields_set
        return {name: self._fields[name].encode(getattr(value, name), parcel) for name in names}

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        values = {name: self._fields[name].decode(item, parcel) for name, item in plain.items()}
        return self._kind.model_construct(**values)


@dataclass(frozen=True)
class Method:
    """A function's parameters and result. A property has no signature."""

    signature: inspect.Signature | None
    parameters: Mapping[str, Codec]
    result: Codec

    def encode_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any], parcel: Parcel) -> Any:
        given = self.signature.bind(*args, **kwargs).arguments if self.signature else {}
        return {name: self.parameters[name].encode(value, parcel) for name, value in given.items()}

    def decode_arguments(self, plain: Any, parcel: Parcel) -> inspect.BoundArguments:
        bound = (self.signature or inspect.Signature()).bind_partial()
        bound.arguments.update(
            {name: self.parameters[name].decode(item, parcel) for name, item in plain.items()}
        )
        return bound


class Interface(Codec):
    """An object that stays in its process. The other one can use these members, and no others."""

    def __init__(self, annotation: object) -> None:
        self.annotation = annotation
        self.members: dict[str, Method] = {}

    def encode(self, value: Any, parcel: Parcel) -> Any:
        return parcel.references.export(value, self)

    def decode(self, plain: Any, parcel: Parcel) -> Any:
        remote: Any = parcel.references.resolve(_expect(plain, int), self)
        if self.annotation is Folder:
            return CollectingFolder(remote)
        return MaskingWorkdir(remote) if self.annotation is Workdir else remote
