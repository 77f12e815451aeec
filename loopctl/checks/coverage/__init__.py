"""Did the checks run the change?"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loopctl.core.coverage import Coverage
from loopctl.core.evidence import Caveat, Result
from loopctl.core.policy import Check
from loopctl.workspace.repo import Repo


class Assessment(NamedTuple):
    coverage: Coverage | None = None
    caveats: tuple[Caveat, ...] = ()
    unmeasured: str = ""  # why some of the change was not measured


def assess(
    repo: Repo, base: str, tree: str, checks: Sequence[Check], results: Iterable[Result]
) -> Assessment:
    """Puts together what the runs of all the policy's checks showed of this change."""
    return Assessment()
