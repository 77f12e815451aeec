"""Whether an agent's shell command could have changed anything. In doubt, it could.

An idle stop asks this, so the tables of tools are loaded only to find `loopctl check`.
"""

import re

from loopctl.shell.flow import Command, commands

_NEVER_WRITE = (
    "cat head tail wc ls pwd cd echo true false : test [ grep egrep fgrep cut tr nl tac rev "
    "comm cmp diff stat du df basename dirname realpath readlink which whoami id uname jq column "
    "od md5sum sha1sum sha256sum sleep printf rg file date"
)
# Each program's arguments that write, or that start another program.
_WRITE_WITH = {
    "find": r"-(?:delete|exec|ok|fprint|fls)",
    "fd": r"-\w*[xX]|--exec",
    "sort": r"-\w*o|--(?:o|com)",
    "tree": r"-\w*[oR]",
    "uniq": r"[^-]|-$",
}
# Each program's only arguments that read, with a space after each.
_READ_WITH = {
    "sed": r"-n (?:(?:\d+|\$|/[^/\\]*/)(?:,(?:\+?\d+|\$|/[^/\\]*/))?p;?)+ (?:[^-\s]\S* )*",
    "command": r"-v \S+ ",
    "loopctl": r"(?:status|log|diff|--version|--help) (?:[\w=.-]+ )*",
}
_GIT_READS = (
    "log show diff status blame grep shortlog describe rev-parse rev-list ls-files ls-tree "
    "cat-file merge-base show-ref for-each-ref check-ignore name-rev diff-tree"
)
_GIT_LISTS = (
    r"branch (?:(?:-[arv]+|--(?:all|remotes|list|show-current|verbose)) )*"
    r"|tag (?:(?:-l|--list) (?:[^-\s]\S* )?)?|remote (?:-v )?|(?:stash|worktree) list "
    r"|reflog (?:-n? ?\d+ )?|config (?:--get \S+|--list|-l) "
)
_ADD_OPTIONS = r"-[Auv]+|--(?:all|update|verbose)?"


def only_reads(command: str) -> bool:
    return all(_reads(each) and not each.place.substituted for each in commands(command))


def changes_nothing_unseen(command: str) -> bool:
    """It only reads, or stages or commits."""
    return all(map(_is_harmless, commands(command)))


def after_check(command: str) -> bool | None:
    """Whether nothing could change after or beside the first `loopctl check`. None without one."""
    from loopctl.shell.steps import walk

    found = [step for step in walk(command) if not step.followed]
    check = next(
        (s for s in found if s.program == "loopctl" and s.arguments[:1] == ["check"]), None
    )
    if check is None:
        return None
    if check.place.background or check.place.writes:
        return False
    for step in found:
        outlasts = step.place.background or step.program in ("trap", "coproc", "setsid")
        is_over = step.place.statement < check.place.statement and not outlasts
        if not (step is check or is_over or _is_harmless(step.command)):
            return False
    return True


def _is_harmless(command: Command) -> bool:
    """A commit takes only what is staged or tracked, whatever its options."""
    node, place = command
    options = [word for word in node.words[2:] if word.startswith("-")]
    is_known = not node.expanded and all(re.fullmatch(_ADD_OPTIONS, word) for word in options)
    stages = node.words[:2] == ["git", "commit"] or (node.words[:2] == ["git", "add"] and is_known)
    return _reads(command) or (stages and not (place.writes or place.background))


def _reads(command: Command) -> bool:
    node, place = command
    if place.writes or place.background or not node.words:
        return False
    program = re.sub("^(?:/usr)?/bin/", "", node.words[0])
    is_spelled_out = program in _NEVER_WRITE.split() or not node.expanded  # else, any option
    return is_spelled_out and reads(program, node.words[1:])


def reads(program: str, arguments: list[str]) -> bool:
    if program in _NEVER_WRITE.split():
        return True
    if program == "git":
        return _git_reads(arguments)
    if program in _WRITE_WITH:
        return not any(re.match(_WRITE_WITH[program], word) for word in arguments)
    given = " ".join([*arguments, ""])
    return program in _READ_WITH and bool(re.fullmatch(_READ_WITH[program], given))


def _git_reads(arguments: list[str]) -> bool:
    while arguments[:1] in (["--no-pager"], ["-P"], ["--no-optional-locks"], ["-C"]):
        arguments = arguments[2 if arguments[0] == "-C" else 1 :]
    if arguments and arguments[0] in _GIT_READS.split():
        return not any(word.startswith("--output") for word in arguments)
    return bool(re.fullmatch(_GIT_LISTS, " ".join([*arguments, ""])))
