"""What the ledger remembers of the checks. Only a stop that has work to judge reads it."""

from collections.abc import Collection

from loopctl.core.evidence import Failure, Report, Result
from loopctl.core.policy import Check, Policy
from loopctl.system.tuples import NamedTuple

KEPT_FAILURES = 2000


class Known(NamedTuple):
    check: Check
    tree: str
    result: Result


class Memory(NamedTuple):
    latest: dict[str, Known] = {}  # noqa: RUF012
    baseline: dict[str, Known] = {}  # noqa: RUF012  # on files without the agent's changes
    red: tuple[Failure, ...] = ()  # all that was reported since the base
    report: Report | None = None
    of_base: Report | None = None  # the one that made the base what it is

    def last(self, check: Check) -> Known | None:
        known = self.latest.get(check.name)
        return known if known and known.check == check else None

    def on_base(self, check: Check) -> Known | None:
        known = self.baseline.get(check.name)
        same = known and (known.check.run, known.check.cwd) == (check.run, check.cwd)
        return known if same else None

    def record_report(self, policy: Policy, report: Report, untouched: Collection[str]) -> "Memory":
        """`untouched` names the checks whose paths hold none of the agent's changes."""
        checks = {check.name: check for check in policy.checks}
        latest, baseline = dict(self.latest), dict(self.baseline)
        for result in report.results:
            name = result.check
            if name not in checks or result.how == "skipped":
                continue
            latest[name] = Known(checks[name], report.tree, result)
            if not result.in_full or result.status == "unverified":
                continue
            # The agent may have caused a red from outside the check's `paths`.
            if name in untouched and (not result.failures or report.tree == report.base):
                baseline[name] = latest[name]
            elif before := baseline.get(name):  # once fixed, a failure that returns is not older
                still = {failure.id for failure in result.failures}
                kept = tuple(failure for failure in before.result.failures if failure.id in still)
                baseline[name] = before._replace(result=before.result._replace(failures=kept))
        red: dict[str, Failure] = {}
        for failure in (*self.reds(), *report.failures):
            red.setdefault(failure.key, failure)  # the guard asks how it first failed
        return Memory(latest, baseline, tuple(red.values())[-KEPT_FAILURES:], report, self.of_base)

    def caveats_of_base(self) -> set[str]:
        return {c.key for known in self.baseline.values() for c in known.result.caveats}

    def reds(self) -> tuple[Failure, ...]:
        return (*self.red, *(f for known in self.latest.values() for f in known.result.failures))

    def advanced(self) -> "Memory":
        return self._replace(baseline=self.latest, red=(), of_base=self.report)

    def rewound(self, tree: str) -> "Memory":
        is_base = self.of_base and self.of_base.tree == tree
        return self._replace(report=self.of_base) if is_base else self
