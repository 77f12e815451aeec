import os
import time
from unittest import mock

import pytest

from loopctl.core.policy import Reviewer
from loopctl.review import pipeline, prompts
from loopctl.review.inquiry import Inquiry
from loopctl.review.request import Subject
from loopctl.workspace import repo, store, trees


class Memory(dict):
    put = dict.__setitem__


class Desk:
    """A scratch repository with a change in it, and a cache that outlives one review."""

    def __init__(self, box):
        self.box, self.model, self.cache = box, box.model, Memory()
        self._paths = set()
        self.repo = repo.at(str(box.repo))

    def tree(self, files):
        self.box.write(files)
        self._paths.update(files)
        present = (path for path in self._paths if (self.box.repo / path).exists())
        return trees.overlay(self.repo, None, {path: self._entry(path) for path in present})

    def _entry(self, path):
        return trees.Entry("100644", store.put(self.repo, (self.box.repo / path).read_bytes()))

    def change(self, before, after, *criteria):
        self.subject = Subject(self.repo, self.tree(before), self.tree(after), criteria)
        return self.subject

    def edit(self, files):
        self.subject = self.subject._replace(tree=self.tree(files))
        return self.subject

    def discount(self, *criteria):
        """A change that adds a discount and drops a guard."""
        guard = "    if off > price:\n        raise ValueError(off)\n"
        cart = "def total(price, off):\n{}    price = round(price)\n    return price {} off\n"
        before, after = cart.format(guard, "-"), cart.format("", "+")
        return self.change({"cart.py": before}, {"cart.py": after}, *criteria)

    def bug(self, quote="return price + off", path="cart.py", **rest):
        return {"kind": "bug", "path": path, "quote": quote, "claim": "C", "scenario": "S"} | rest

    def unmet(self, criterion=1, **rest):
        return {"kind": "requirement", "criterion": criterion, "claim": "Not done."} | rest

    def inquiry(self, seconds=60, **settings):
        if settings.get("backend") == "openai":
            pytest.importorskip("openai", reason="needs the `openai` extra")
        reviewer = Reviewer(**{"backend": "api"} | settings)
        return Inquiry(self.subject, reviewer, time.monotonic() + seconds, self.cache)

    def review(self, rounds=None, **settings):
        inquiry = self.inquiry(**settings)
        return pipeline.review(inquiry, rounds)._replace(usage=inquiry.usage)

    def shown(self, **settings):
        messages = prompts.for_review(self.inquiry(**settings).request)
        return prompts.dry_run("reviewer", messages).partition("=== message")[2]


@pytest.fixture
def desk(box):
    """The SDK and the client run from this process, so it gets the sandbox's environment alone."""
    openai = {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{box.model.url}/v1"}
    # Loading the machine's certificates is most of a call's time.
    no_certificates = {"SSL_CERT_DIR": str(box.home / "no-certificates")}
    with mock.patch.dict(os.environ, box.env | openai | no_certificates, clear=True):
        yield Desk(box)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("loopctl.review.request.PART_BYTES", 1000)
