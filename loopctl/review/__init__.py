"""The reviewer: a fresh model call on the diff, whose findings must survive code and a refuter."""

from loopctl.review.cache import Cache
from loopctl.review.excuses import Excuses, asked
from loopctl.review.inputs import read_criteria, read_submission
from loopctl.review.pipeline import Earlier, dry_run, recheck, review
from loopctl.review.prompts import mandate
from loopctl.review.request import Subject

__all__ = [
    "Cache",
    "Earlier",
    "Excuses",
    "Subject",
    "asked",
    "dry_run",
    "mandate",
    "read_criteria",
    "read_submission",
    "recheck",
    "review",
]
