"""`typing.NamedTuple`, for the modules that every stop imports.

The standard one compiles a constructor for each class, which was a third of a stop's imports.
"""

from operator import itemgetter
from typing import TYPE_CHECKING, Any

__all__ = ["NamedTuple"]


class _Named(tuple[Any, ...]):
    __slots__ = ()
    _fields: tuple[str, ...]
    _field_defaults: dict[str, Any]

    def __new__(cls, /, *values: Any, **named: Any) -> "_Named":
        if not values and tuple(named) == cls._fields:  # as the ledger gives them
            values = tuple(named.values())
        elif named or len(values) != len(cls._fields):
            rest, known = cls._fields[len(values) :], cls._field_defaults | named
            if len(values) > len(cls._fields) or named.keys() - rest or rest - known.keys():
                raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}, each once")
            values += tuple(map(known.__getitem__, rest))
        return tuple.__new__(cls, values)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"{type(self).__name__}({shown})"

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, /, **changes: Any) -> "_Named":
        values = tuple(map(changes.pop, self._fields, self))
        if changes:
            raise TypeError(f"{type(self).__name__} has no {', '.join(changes)}")
        return tuple.__new__(type(self), values)


class _Maker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        made: Any = type(name, (_Named,), body | {"__slots__": ()})
        made._fields = made.__match_args__ = tuple(made.__annotations__)  # type: ignore[misc]
        made._field_defaults = {field: body[field] for field in made._fields if field in body}
        for place, field in enumerate(made._fields):
            setattr(made, field, property(itemgetter(place)))
        return made


if TYPE_CHECKING:
    from typing import NamedTuple
else:
    NamedTuple = type.__new__(_Maker, "NamedTuple", (), {})
