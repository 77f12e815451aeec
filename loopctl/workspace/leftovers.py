"""Tells what a run of the checks wrote from the files that it was given."""

from collections.abc import Callable, Collection, Mapping


class Leftovers:
    """The untracked files that checks left behind, each until someone else edits it."""

    def __init__(self, stamps: Mapping[str, str]) -> None:
        self.certain = dict(stamps)
        self._doubtful: dict[str, str] = {}  # an agent could have written these
        self._untracked: Mapping[str, str] = {}  # stamps, as of the last snapshot

    def among(self, untracked: Mapping[str, str]) -> set[str]:
        self._untracked, self._doubtful = untracked, {}
        self.certain = {path: stamp for path, stamp in self.certain.items() if path in untracked}
        return {path for path, stamp in self.certain.items() if untracked[path] == stamp}

    def after_checks(
        self,
        untracked: Mapping[str, str],
        held: Collection[str],
        is_output: Callable[[str], bool],
        *,
        alone: bool,
    ) -> set[str]:
        """Adds the files that are new, were left before, or are known outputs.

        `held` are the paths that the last snapshot stored.
        """
        before, doubtful = self._untracked, self._doubtful
        for path, stamp in untracked.items() - before.items():
            is_new = path not in before and path not in held
            if path in self.certain or is_output(path) or (is_new and alone):
                self.certain[path] = stamp
            elif is_new or path in doubtful:
                doubtful[path] = stamp
        found = self.among(untracked)
        self._doubtful = doubtful
        return found | doubtful.keys()
