"""The digest of a host's file: one line for our hook entries, then one for the environment.

Each line is a checksum and a few words, or is empty. Version 0.1.0 stored only the first.
"""

from loopctl.core.policy import POLICY_FILE


def digest(hooks: str | None, environment: str | None) -> str:
    return f"{hooks or ''}\n{environment}" if environment else hooks or ""


def hooks_part(digest: str | None) -> str:
    return (digest or "").partition("\n")[0]


def environment_part(digest: str | None) -> str:
    return (digest or "").partition("\n")[2]


def upgraded(stored: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """Digests of 0.1.0, taking what that version did not watch to have been as it is now."""
    return stored | {
        path: digest(stored.get(path), environment_part(found))
        for path, found in now.items()
        if path != POLICY_FILE and environment_part(found)
    }
