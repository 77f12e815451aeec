import copy
import typing

import pytest

from loopctl.system import tuples


def define(base):
    class Line(base):
        path: str
        number: int = 1
        count: int | None = None  # hides a method of tuple

        @property
        def place(self):
            return f"{self.path}:{self.number}"

    return Line


USES = [
    lambda kind: kind("a"),
    lambda kind: kind("a", 2, 3),
    lambda kind: kind("a", count=3).count,
    lambda kind: kind(number=2, path="a").place,
    lambda kind: kind("a")._replace(count=0),
    lambda kind: kind("a")._asdict(),
    lambda kind: copy.deepcopy(kind("a", 2)),
    lambda kind: (kind._fields, kind._field_defaults, kind.__match_args__, kind.__annotations__),
    lambda kind: (kind("a") == ("a", 1, None), hash(kind("a")) == hash(("a", 1, None))),
]
MISUSES = [
    lambda kind: kind(),
    lambda kind: kind("a", 1, 2, 3),
    lambda kind: kind("a", path="b"),
    lambda kind: kind("a", line=1),
    lambda kind: kind("a")._replace(line=1),
    lambda kind: setattr(kind("a"), "path", "b"),
    lambda kind: setattr(kind("a"), "line", 1),
]


@pytest.mark.parametrize("use", USES)
def test_it_gives_what_the_standard_one_gives(use):
    assert repr(use(define(tuples.NamedTuple))) == repr(use(define(typing.NamedTuple)))


@pytest.mark.parametrize("base", [tuples.NamedTuple, typing.NamedTuple])
@pytest.mark.parametrize("misuse", MISUSES)
def test_it_refuses_what_the_standard_one_refuses(misuse, base):
    with pytest.raises((TypeError, ValueError, AttributeError)):
        misuse(define(base))
