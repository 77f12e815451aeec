"""Named tuples to JSON values and back. A missing field takes its default.

Pydantic would do this, at thirteen times the cost of starting Python.
"""

from typing import Any, Union, get_args, get_origin

_UNIONS = (Union, type(int | None))

# The ledger's format fixes a field's stored name, whatever the code calls it.
_STORED_NAMES = {"protected": "bar", "last_verdict": "standing", "shelved": "set_aside"}


def encode(value: Any) -> Any:
    if hasattr(value, "_fields"):
        return {_STORED_NAMES.get(k, k): encode(item) for k, item in value._asdict().items()}
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [encode(item) for item in value]
    return value


def decode(kind: Any, data: Any) -> Any:
    if not isinstance(data, list | dict):
        return data
    if hasattr(kind, "_fields"):
        hints, stored = kind.__annotations__, dict(data)
        names = ((field, _STORED_NAMES.get(field, field)) for field in hints)
        return kind(**{k: decode(hints[k], stored[name]) for k, name in names if name in stored})
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in _UNIONS:
        return decode(arguments[0], data)
    if isinstance(data, dict):
        return {key: decode(arguments[1], item) for key, item in data.items()}
    return tuple(decode(arguments[0], item) for item in data)
