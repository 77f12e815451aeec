"""What the last snapshot learned, so that the next reads only what changed."""

from loopctl.system.tuples import NamedTuple
from loopctl.workspace.scan import Tips
from loopctl.workspace.trees import Entry

UNCOPIED = "~"  # before the stamp of a file that was hashed, but not stored


class Content(NamedTuple):
    entry: Entry  # as git sees it
    hidden: str = ""  # the id of the bytes on the disk, if the entry implies others
    watched: bool = False  # a filter could hide an edit that keeps the size from `git status`


class IndexSummary(NamedTuple):
    """The little of an index that every snapshot needs, so that most need not list it."""

    submodules: tuple[str, ...] = ()
    sparse: tuple[str, ...] = ()  # the outermost paths that a sparse checkout leaves off the disk
    attribute_files: tuple[str, ...] = ()


class SnapshotCache(NamedTuple):
    """Field names are the stored format."""

    head: str | None = None
    tree: str = ""
    tips: Tips = Tips()
    copied: int = 0  # bytes put in the store since it was last swept

    # "stamp mode oid" for each path that differs from HEAD or is watched; "" if it is deleted.
    files: dict[str, str] = {}  # noqa: RUF012
    # Paths whose changes git may not report, each with its blob's id while it is unmodified.
    watched: dict[str, str] = {}  # noqa: RUF012
    hidden: dict[str, str] = {}  # noqa: RUF012  # the ids of the entries under HIDDEN

    # The user's index, as it was last listed.
    listed: int = 0  # when, in nanoseconds; 0 for never
    index_stamp: str = ""
    assumed: tuple[str, ...] = ()  # paths whose edits git has been told not to look for
    outline: IndexSummary = IndexSummary()
    converts: bool = True  # git may convert some tracked file
    filter_rules: str = ""  # changes whenever git's conversions may have

    # What git hid at the first snapshot is the norm, so a tree holds only what changed since.
    first_found: dict[str, str] = {}  # noqa: RUF012  # the blob's id, and that of the file's bytes
    first_missing: tuple[str, ...] = ()

    leftovers: dict[str, str] = {}  # noqa: RUF012  # stamps of the files that checks left behind
    suspects: dict[str, str] = {}  # noqa: RUF012  # and of those that a check may have left
    rewritten: tuple[str, ...] = ()  # paths that each run of the checks writes again

    def stamp(self, path: str) -> str:
        return self.files.get(path, "").partition(" ")[0]

    def entry(self, path: str) -> Entry | None:
        line = self.files.get(path)
        return Entry(*line.rsplit(" ", 2)[1:]) if line else None

    def entries(self) -> dict[str, Entry | None]:
        return {path: self.entry(path) for path in self.files}
