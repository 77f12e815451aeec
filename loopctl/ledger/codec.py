"""Named tuples to JSON values and back. A missing field takes its default.

Pydantic would do this, at thirteen times the cost of starting Python.
"""

from typing import Any, TypeVar, Union, get_args, get_origin

T = TypeVar("T")

_UNIONS = (Union, type(int | None))


def encode(value: Any) -> Any:
    if hasattr(value, "_fields"):
        return encode(value._asdict())
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [encode(item) for item in value]
    return value


def decode(kind: type[T], data: Any) -> T:
    decoded: T = _decode(kind, data)
    return decoded


def _decode(kind: Any, data: Any) -> Any:
    if not isinstance(data, list | dict):
        return data
    if hasattr(kind, "_fields"):
        hints = kind.__annotations__
        return kind(**{k: _decode(hints[k], v) for k, v in dict(data).items() if k in hints})
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in _UNIONS:
        return _decode(arguments[0], data)
    if isinstance(data, dict):
        return {key: _decode(arguments[1], item) for key, item in data.items()}
    return tuple(_decode(arguments[0], item) for item in data)
