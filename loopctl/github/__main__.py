"""`check` runs the checks and has no token. `post` has the token and runs nothing."""

import sys

from loopctl.core.errors import LoopctlError
from loopctl.github.check import check
from loopctl.github.post import post
from loopctl.report.formats.github import annotation


def main(step: str) -> int:
    try:
        return {"check": check, "post": post}[step]()
    except LoopctlError as error:
        print(annotation("error", str(error), title="loopctl"))
        return error.exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
