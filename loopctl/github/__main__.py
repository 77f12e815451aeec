"""`check` runs the checks and has no token. `reviews` and `post` have it, and run nothing."""

import sys

from loopctl.core.errors import LoopctlError
from loopctl.github.check import check
from loopctl.github.post import post
from loopctl.github.reviews import reviews
from loopctl.report.formats.ci import annotation
from loopctl.system.processes import interrupt_on_termination
from loopctl.system.secrets import mask


def main(step: str) -> int:
    try:
        return {"reviews": reviews, "check": check, "post": post}[step]()
    except LoopctlError as error:
        print(annotation("error", mask(str(error)), title="loopctl"))
        return error.exit_code


if __name__ == "__main__":
    interrupt_on_termination()
    sys.exit(main(sys.argv[1]))
