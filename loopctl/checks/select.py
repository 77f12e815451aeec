"""The files that are being judged, and which checks they call for."""

from typing import Literal

from loopctl.core.policy import Globs
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

# Which checks with `paths` run: those without a pass on their present files (and at a stop, only
# if the agent's unchecked work touches them), those that the diff from the base touches, or all.
# The first also leaves out the checks that are `ci_only`.
Selection = Literal["unchecked", "diff", "all"]


class Files(NamedTuple):
    """The tree being judged, and what it is compared with."""

    repo: Repo
    base: str
    tree: str

    def since(self, old: str, within: Globs | None = None) -> set[str]:
        return trees.changed_paths(self.repo, old, self.tree, within)
