"""The protocol's messages, and named arrays as streams of chunks."""
from collections.abc import Iterable, Iterator
from importlib import resources
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

_FILE = descriptor_pb2.FileDescriptorSet.FromString(
    resources.files(__package__).joinpath("little.descriptor").read_bytes()
).file[0]
_MESSAGES: dict[str, Any] = message_factory.GetMessages([_FILE])
SERVICE = f"{_FILE.package}.{_FILE.service[0].name}"
METHODS = {method.name: method for method in _FILE.service[0].method}

_NUMBER_TYPES = {1: "<f8", 2: "<f4", 3: "<i8", 4: "<i4", 5: "u1"}
_TYPE_NUMBERS = {np.dtype(name): number for number, name in _NUMBER_TYPES.items()}
_TEXT = 6
_CHUNK_BYTES = 1 << 20


def message_type(name: str) -> Any:
    """By its short name, or by its full one as a method has it."""
    return _MESSAGES[f"{_FILE.package}.{name.rpartition('.')[2]}"]


def _encode(name: str, array: NDArray[Any]) -> tuple[int, memoryview]:
    if array.dtype.kind == "U":
        return _TEXT, memoryview("".join(f"{text}\0" for text in array.flat).encode())
    if array.dtype not in _TYPE_NUMBERS:
        raise TypeError(f"'{name}' is {array.dtype}; it must be float64, float32, int64, int32, uint8 or text")
    return _TYPE_NUMBERS[array.dtype], np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def parts(first: Any, arrays: Arrays) -> Iterator[Any]:
    """`first`, then parts of its type that carry the arrays."""
    # Encoded now, since gRPC would swallow an error raised while it iterates.
    encoded = [(name, array.shape, *_encode(name, array)) for name, array in arrays.items()]

    def generate() -> Iterator[Any]:
        part, filled = first, 0
        for name, shape, kind, data in encoded:
            header: dict[str, Any] = {"name": name, "type": kind, "shape": shape, "size": len(data)}
            for start in range(0, max(len(data), 1), _CHUNK_BYTES):
                if filled >= _CHUNK_BYTES:
                    yield part
                    part, filled = type(first)(), 0
                piece = bytes(data[start:start + _CHUNK_BYTES])
                part.chunks.add(data=piece, **header)
                header, filled = {}, filled + len(piece)
        yield part

    return generate()


def _decode(kind: int, shape: tuple[int, ...], data: bytearray) -> NDArray[Any]:
    if kind == _TEXT:
        return np.array(data.decode().split("\0")[:-1], dtype=str).reshape(shape)
    return np.frombuffer(data, _NUMBER_TYPES[kind]).reshape(shape)


def gather(replies: Iterable[Any]) -> tuple[Any, Arrays]:
    """The first part, and the arrays of all."""
    first = None
    pieces: list[tuple[str, int, tuple[int, ...], bytearray]] = []
    for part in replies:
        first = part if first is None else first
        for chunk in part.chunks:
            if chunk.name:
                pieces.append((chunk.name, chunk.type, tuple(chunk.shape), bytearray()))
            pieces[-1][3].extend(chunk.data)
    return first, {name: _decode(kind, shape, data) for name, kind, shape, data in pieces}
