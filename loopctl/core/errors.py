"""Expected failures. Each message names the cause and, where there is one, the remedy."""


class LoopctlError(Exception):
    """loopctl could not judge the work."""

    exit_code = 3


class UsageError(LoopctlError):
    """The command line or the policy is wrong."""

    exit_code = 2


class VersionError(UsageError):
    """The policy is for another version of loopctl."""


def cause_of(error: Exception) -> str:
    if isinstance(error, LoopctlError | OSError):
        return str(error)
    return f"loopctl broke ({error!r}). Run `loopctl doctor`, and report this."
