"""The step that runs the checks, annotates and writes the summary."""

import os
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

from loopctl import hosts
from loopctl.actions import check_base
from loopctl.actions.check_base import policies
from loopctl.core.errors import LoopctlError, UsageError, cause_of
from loopctl.core.evidence import EXIT_CODES, Report, Result
from loopctl.gate.job import Options
from loopctl.github.job import INPUT_PREFIX, Acceptance, Inputs, Trigger, append
from loopctl.policy_file import parse
from loopctl.report.formats import Format, render, words
from loopctl.report.notices import count
from loopctl.system.secrets import mask
from loopctl.system.text import one_line, plain
from loopctl.workspace import history
from loopctl.workspace.repo import Repo, around, at, fields

FILES = {
    Format.json: "report.json",
    Format.markdown: "report.md",
    Format.html: "report.html",
    Format.junit: "junit.xml",
}
WATCHER_RERUNS = 2
ACCEPT_SECONDS = 60
MAX_LOG_BYTES = 2**24

# Tokens, and the files through which a check could set up a later step that holds one.
_HIDDEN = (
    "GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_URL",
    "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE",
)  # fmt: skip
_NO_KEY = "GitHub gives no key to a pull request from a fork or from Dependabot."
_HOW_TO_ACCEPT = (
    "Someone with write access who wrote none of the commits can accept {}, "
    "by approving this commit with a review that says `loopctl accept` on a line of its own."
)


def check() -> int:
    trigger, our_environment = Trigger.read(), dict(os.environ)
    _restore_the_jobs_libraries()
    try:
        inputs = Inputs.read()
        report = _judge(inputs, trigger)
        if inputs.mode == "watch" and (trouble := _accept_trouble(our_environment)):
            report = report.troubled(trouble)
        code = EXIT_CODES[report.verdict]
    except Exception as error:
        if not isinstance(error, LoopctlError):
            print(words.inert(mask(traceback.format_exc())))
        # Still a report, so that an earlier "passed" on the pull request is replaced.
        report = Report("", trouble=cause_of(error))
        code = (error if isinstance(error, LoopctlError) else LoopctlError).exit_code
    if trigger.pull_request:  # its readers know its head, and not the merge that was checked out
        report = report._replace(commit=trigger.pull_request.head.sha)
    _publish(report)
    return code


def _restore_the_jobs_libraries() -> None:
    """With ours, a Python of the job's would load the wrong libpython."""
    if libraries := os.environ.pop("LOOPCTL_JOB_LIBRARIES", None):
        os.environ["LD_LIBRARY_PATH"] = libraries
    elif libraries is not None:
        os.environ.pop("LD_LIBRARY_PATH", None)


def _judge(inputs: Inputs, trigger: Trigger) -> Report:
    if os.environ["GITHUB_EVENT_NAME"] == "pull_request_target":
        raise UsageError(
            "Under `pull_request_target` the checks would either judge the base branch or run a "
            "stranger's code with this repository's secrets. Use `pull_request`."
        )
    if not (repo := next(around(os.getcwd()), None)):
        raise UsageError("There is no git repository here. Put actions/checkout before this step.")
    _trust_the_checkout(repo)
    if inputs.mode == "watch":
        return _watch(repo, inputs)
    acceptance = _in_force(inputs.acceptance, repo, trigger)
    report = check_base.check(
        repo,
        inputs.base or trigger.base,
        _options(inputs, everything=trigger.replaces_default_branch),
        hosts.committed_wiring,
        strict=inputs.strict,
        accepted=bool(acceptance.by),
    )
    if not (trigger.pull_request or trigger.merge_group):
        return report
    has_no_key = bool(trigger.pull_request and trigger.pull_request.gets_no_secrets)
    return _with_acceptance(report, acceptance, has_no_key=has_no_key)


def _trust_the_checkout(repo: Repo) -> None:
    """In a `container:` job the files are another user's, and git refuses to look at them."""
    try:
        repo.git("rev-parse")
    except LoopctlError:
        # Before 2.38, git takes this setting only from the user's or the system's file.
        repo.git("config", "--global", "--add", "safe.directory", repo.root)
    if os.path.exists(repo.path(".gitmodules")):
        listed = fields(repo.git("ls-files", "-z", "--stage"))
        paths = (entry.partition("\t")[2] for entry in listed if entry.startswith("160000"))
        for submodule in filter(None, (at(repo.path(path)) for path in paths)):
            _trust_the_checkout(submodule)


def _watch(repo: Repo, inputs: Inputs) -> Report:
    if inputs.base:
        raise UsageError(
            "The watcher runs every check, so it has no base. Remove the input `base`."
        )
    # A policy that is broken needs a person too, so no earlier one stands in for it.
    if (text := policies.text_in(repo, history.commit(repo, "HEAD"))) is None:
        raise UsageError("This branch has no loopctl.toml to watch it by. Run `loopctl init`.")
    parse(text)
    options = _options(inputs, everything=True, reruns=WATCHER_RERUNS)
    # With a base, no formatter runs and nothing is kept from a runner's earlier jobs.
    return check_base.check(repo, "HEAD", options, hosts.committed_wiring, strict=inputs.strict)


def _options(inputs: Inputs, *, everything: bool, reruns: int = 0) -> Options:
    ours = (name for name in os.environ if name.startswith(INPUT_PREFIX))
    return Options(
        "all" if everything else "diff",
        inputs.review,
        reruns=reruns if inputs.reruns is None else inputs.reruns,
        hidden=(*hosts.CREDENTIALS, *_HIDDEN, *ours),
        progress=_show_progress,
    )


def _show_progress(name: str, result: Result | None) -> None:
    if not result:
        print(words.inert(f"Running {one_line(name, 70)}..."), flush=True)


def _in_force(acceptance: Acceptance, repo: Repo, trigger: Trigger) -> Acceptance:
    """One pull request's review does not speak for those that are queued ahead of it."""
    group = trigger.merge_group
    if not (acceptance.by and group and group.entry):
        return acceptance
    if group.entry[1] not in history.commits_between(repo, ["HEAD"], [group.base_sha]):
        return acceptance
    return Acceptance(refusals=("No review accepts, as this group holds other pull requests too.",))


def _with_acceptance(report: Report, acceptance: Acceptance, *, has_no_key: bool) -> Report:
    """Says who accepted what, or how to. Where no model can review, a person's review stands in."""
    review = report.review
    unreviewed = has_no_key and review and review.trouble and not review.findings
    parts = (
        report.flags and f"this report's {count(len(report.flags), 'flag')}",
        report.policy_changes and "the change to the policy",
        unreviewed and "the change that no model reviewed",
    )
    what = " and ".join(str(part) for part in parts if part)
    is_held_by_flags = report.flags and report.flags_mean == "failed"
    # The base's policy may be failing just what the branch's would let through.
    is_held_by_policy = report.verdict != "passed" and any(f.kind == "policy" for f in report.flags)
    notes = [_NO_KEY] if unreviewed else []
    if acceptance.by and what:
        who = " and ".join(map(words.quoted, acceptance.by))
        notes.append(f"{who} accepted {what}, in a review.")
        report = report._replace(review=None) if unreviewed else report
    elif is_held_by_flags or is_held_by_policy or unreviewed:
        notes += [*acceptance.refusals, _HOW_TO_ACCEPT.format(what)]
    return report._replace(notes=(*notes, *report.notes))


def _accept_trouble(environment: dict[str, str]) -> str:
    """Empty if `loopctl accept` is refused. It gets this step's own stdin, as any step's would."""
    command = [sys.executable, "-I", str(Path(sys.executable).with_name("loopctl")), "accept"]
    done = subprocess.run(command, env=environment, capture_output=True, timeout=ACCEPT_SECONDS)
    # An unknown command exits 2 as well, and would prove nothing.
    if done.returncode == UsageError.exit_code and b"person" in done.stdout + done.stderr:
        print("`loopctl accept` is refused on this runner, as it should be.")
        return ""
    return (
        f"`loopctl accept` was not refused on this runner: it exited {done.returncode}. "
        "Only a person may accept. Make sure that the runner gives its steps no terminal."
    )


def _publish(report: Report) -> None:
    reports = Path(tempfile.mkdtemp(prefix="loopctl-reports.", dir=os.environ["RUNNER_TEMP"]))
    for format, name in FILES.items():
        (reports / name).write_text(render(report, format), encoding="utf-8")
    for log in filter(None, (result.log for result in report.results)):
        with suppress(OSError):  # a later check may have cleared the temporary directory
            (reports / Path(log).name).write_text(_masked_log(log), encoding="utf-8")
    print(render(report, Format.github), end="")
    append("GITHUB_STEP_SUMMARY", render(report, Format.markdown))
    append("GITHUB_OUTPUT", f"verdict={report.verdict}\nreports={reports}\n")


def _masked_log(path: str) -> str:
    """Anyone who can see the run can download an artifact. A long log keeps its end."""
    with open(path, "rb") as log:
        if is_cut := log.seek(max(os.path.getsize(path) - MAX_LOG_BYTES, 0)):
            log.readline()  # half a credential would not be recognised
        text = mask(plain(log.read().decode(errors="replace")))
    return f"[the start is left out]\n{text}" if is_cut else text
