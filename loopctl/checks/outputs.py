"""The files that a check writes for loopctl to read."""

import os
from contextlib import suppress


class Outputs:
    """The files that match a path or a glob. Made before a run, it knows what the run wrote."""

    def __init__(self, directory: str, pattern: str | None) -> None:
        self._directory, self._pattern = directory, pattern
        self._earlier = self._stamps()

    @property
    def existed(self) -> bool:
        return bool(self._earlier)

    def fresh(self) -> list[str]:
        return sorted(file for file, _ in self._stamps() - self._earlier)

    def _stamps(self) -> set[tuple[str, int]]:
        if not self._pattern:
            return set()
        from glob import glob

        names = glob(self._pattern, root_dir=self._directory, recursive=True)
        stamps = set()
        for name in (self._pattern, *names):  # a plain name may hold brackets
            file = os.path.normpath(os.path.join(self._directory, name))
            with suppress(OSError):
                if os.path.isfile(file):
                    stamps.add((file, os.stat(file).st_ctime_ns))
        return stamps
