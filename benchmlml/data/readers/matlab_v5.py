"""Parses MATLAB files of versions 5 to 7.

scipy trusts the types and sizes that a file declares, so that a damaged file can crash the interpreter.
This module therefore validates the structure, and passes scipy only single text and sparse arrays.
Dense arrays are views of the decompressed bytes.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmlml.data import size_limits

_HEADER_SIZE = 128
_TAG_SIZE = 8
_CHUNK_SIZE = 2**20
_INT8, _MATRIX, _COMPRESSED = 1, 14, 15
_NUMERIC_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_SCALAR_TYPES = {*_NUMERIC_DTYPES, 16, 17, 18}
_CELL, _STRUCT, _CHAR, _SPARSE, _LAST_NUMERIC_CLASS = 1, 2, 4, 5, 15
_COMPLEX_FLAG = 0x800


class _Element(NamedTuple):
    data_type: int
    data: memoryview


def is_version_5(content: bytes) -> bool:
    """Return True if `content` starts with the header of versions 5 to 7."""
    return content[_HEADER_SIZE - 2 : _HEADER_SIZE] in (b"IM", b"MI")


def parse_version_5(content: bytes) -> dict[str, Any]:
    """Return each variable: a matrix, text, a list for a cell, a dict for a structure, or else None."""
    parser = _Parser(content[:_HEADER_SIZE])
    variables = (parser.parse_array(element, 0) for element in parser.iterate_variables(memoryview(content)))
    return {name: value for name, value in variables if name}


class _Parser:
    def __init__(self, header: bytes) -> None:
        self.header = header
        self.byte_order = "<" if header.endswith(b"IM") else ">"
        self.tag = struct.Struct(f"{self.byte_order}II")

    def iterate_variables(self, content: memoryview) -> Iterator[_Element]:
        """Yield each top-level element, decompressed into a writable buffer."""
        start, total_size = _HEADER_SIZE, 0
        while start < len(content):
            data_type, size = self.tag.unpack_from(content, start)
            encoded = content[start : start + _TAG_SIZE + size]
            start += _TAG_SIZE + size
            if data_type == _COMPRESSED:
                _, size = self.tag.unpack(zlib.decompressobj().decompress(encoded[_TAG_SIZE:4096], _TAG_SIZE))
                size_limits.check_count(total_size := total_size + size, size_limits.MAX_BYTES, "bytes")
                size_limits.check_bytes(2 * size, "a variable")
                buffer = _decompress_variable(encoded[_TAG_SIZE:], _TAG_SIZE + size)
            else:
                buffer = np.array(encoded).data
            [element] = self._iterate_elements(buffer)
            yield element

    def _iterate_elements(self, data: memoryview) -> Iterator[_Element]:
        start = 0
        while start < len(data):
            data_type, size = self.tag.unpack_from(data, start)
            offset = start + _TAG_SIZE
            if is_packed := data_type >> 16:  # Up to four bytes of data are packed into the tag.
                data_type, size, offset = data_type & 0xFFFF, data_type >> 16, start + 4
            if offset + size > len(data) or (is_packed and size > 4):
                raise ValueError("a variable is truncated")
            yield _Element(data_type, data[offset : offset + size])
            start += 8 * math.ceil((offset + size - start) / 8)

    def parse_array(self, element: _Element, depth: int) -> tuple[str, Any]:
        """Return the name and value of an array. The value of an object or a function handle is None."""
        size_limits.check_count(depth, size_limits.MAX_DEPTH, "levels of nesting")
        if element.data_type != _MATRIX:
            raise ValueError(f"an array has the unknown type {element.data_type}")
        if not element.data:
            return "", np.empty((0, 0))
        flags_element, shape_element, name_element, *content = self._iterate_elements(element.data)
        flags, _ = self.tag.unpack(flags_element.data)
        array_class = flags & 0xFF
        if flags & _COMPLEX_FLAG or array_class not in (
            _CELL,
            _STRUCT,
            *range(_CHAR, _LAST_NUMERIC_CLASS + 1),
        ):
            return "", None
        name = bytes(name_element.data).decode("latin-1")
        shape = np.frombuffer(shape_element.data, f"{self.byte_order}u4").tolist()
        size = math.prod(shape)
        field_names = self._parse_field_names(*content[:2]) if array_class == _STRUCT else []
        scalar_count, child_count = {
            _CELL: (0, size),
            _STRUCT: (2, size * len(field_names)),
            _SPARSE: (3, 0),
        }.get(array_class, (1, 0))
        if (
            len(shape) < 2
            or len(content) != scalar_count + child_count
            or (array_class != _SPARSE and size > len(element.data))
            or not {part.data_type for part in content[:scalar_count]} <= _SCALAR_TYPES
        ):
            raise ValueError("an array's content does not match its header")
        children = [self.parse_array(child, depth + 1)[1] for child in content[scalar_count:]]
        if array_class == _CELL:
            return name, children if size == max(shape) else None
        if array_class == _STRUCT:
            return name, dict(zip(field_names, children, strict=True)) if size == 1 else None
        if array_class in (_CHAR, _SPARSE):
            return name, self._load_with_scipy(flags_element, shape_element, content)
        dtype = self.byte_order + _NUMERIC_DTYPES[content[0].data_type]
        return name, np.frombuffer(content[0].data, dtype).reshape(shape, order="F")

    def _parse_field_names(self, length_element: _Element, names_element: _Element) -> list[str]:
        [length] = struct.unpack(f"{self.byte_order}I", length_element.data)
        names = bytes(names_element.data).decode("latin-1")
        return [names[start : start + length].partition("\0")[0] for start in range(0, len(names), length)]

    def _load_with_scipy(self, flags: _Element, shape: _Element, content: Sequence[_Element]) -> Any:
        """Load one validated array, as a file in which it is the only variable."""
        import scipy.io

        chunks: list[bytes | memoryview] = []
        for data_type, data in (flags, shape, _Element(_INT8, memoryview(b"x")), *content):
            chunks += self.tag.pack(data_type, len(data)), data, bytes(-len(data) % 8)
        file_content = b"".join([self.header, self.tag.pack(_MATRIX, sum(map(len, chunks))), *chunks])
        return scipy.io.loadmat(io.BytesIO(file_content), spmatrix=False)["x"]


def _decompress_variable(compressed: memoryview, size: int) -> memoryview:
    """Decompress at most `size` bytes and their padding into one buffer, without an intermediate copy."""
    buffer, offset = np.empty(size + 8, dtype=np.uint8).data, 0
    decompressor = zlib.decompressobj()
    for start in range(0, len(compressed), _CHUNK_SIZE // 16):
        pending: bytes | memoryview = compressed[start : start + _CHUNK_SIZE // 16]
        while not decompressor.eof and (chunk := decompressor.decompress(pending, _CHUNK_SIZE)):
            buffer[offset : offset + len(chunk)] = chunk
            offset, pending = offset + len(chunk), decompressor.unconsumed_tail
    if not decompressor.eof:
        raise ValueError("a variable is truncated")
    return buffer[:offset]
