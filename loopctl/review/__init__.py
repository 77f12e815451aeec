"""The reviewer: a fresh model call on the diff, whose findings must survive code and a refuter."""

from loopctl.review.anchoring import is_in_base
from loopctl.review.excuses import Excuses, asked
from loopctl.review.inputs import policy_criteria, read_criteria, read_submission
from loopctl.review.pipeline import Earlier, dry_run, recheck, review
from loopctl.review.prompts import mandate
from loopctl.review.request import Subject

__all__ = [
    "Earlier",
    "Excuses",
    "Subject",
    "asked",
    "dry_run",
    "is_in_base",
    "mandate",
    "policy_criteria",
    "read_criteria",
    "read_submission",
    "recheck",
    "review",
]
