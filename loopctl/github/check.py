"""The step that runs `loopctl check`, annotates and writes the summary."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from loopctl.core.errors import LoopctlError, UsageError
from loopctl.core.evidence import EXIT_CODES, Report
from loopctl.github.job import INPUT_PREFIX, CheckInputs, Trigger, append
from loopctl.report.formats import Format, markdown, render, words
from loopctl.report.formats.github import annotation
from loopctl.system.text import plain

FILES = {Format.json: "report.json", Format.markdown: "report.md", Format.junit: "junit.xml"}
WATCHER_RERUNS = 2
ACCEPT_SECONDS = 60

# Tokens, and the files through which a check could set up a later step that holds one.
_HIDDEN = (
    "GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_URL",
    "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE",
)  # fmt: skip


def check() -> int:
    reports = Path(tempfile.mkdtemp(prefix="loopctl-reports.", dir=os.environ["RUNNER_TEMP"]))
    try:
        inputs = CheckInputs.read()
        code = _judge(_arguments(inputs), reports)
        if inputs.mode == "watch" and (trouble := _accept_trouble()):
            code = _add_trouble(trouble, reports, code)
    except LoopctlError as error:
        # Still a report, so that an earlier "passed" on the pull request is replaced.
        report, code = Report("", trouble=str(error)), error.exit_code
        _write(report, reports)
        print(render(report, Format.github), end="")
    data = json.loads((reports / FILES[Format.json]).read_bytes())
    for log in filter(None, (result["log"] for result in data["checks"])):
        with suppress(OSError):  # a later check may have cleared the temporary directory
            shutil.copy(log, reports)
    append("GITHUB_STEP_SUMMARY", (reports / FILES[Format.markdown]).read_text(encoding="utf-8"))
    append("GITHUB_OUTPUT", f"verdict={data['verdict']}\nreports={reports}\n")
    return code


def _arguments(inputs: CheckInputs) -> list[str]:
    if os.environ["GITHUB_EVENT_NAME"] == "pull_request_target":
        raise UsageError(
            "Under `pull_request_target` the checks would either judge the base branch or run a "
            "stranger's code with this repository's secrets. Use `pull_request`."
        )
    watching = inputs.mode == "watch"
    if watching and inputs.base:
        raise UsageError(
            "The watcher runs every check, so it has no base. Remove the input `base`."
        )
    reruns = WATCHER_RERUNS if watching and inputs.reruns is None else inputs.reruns
    options = (
        # With a base, no formatter runs and nothing is kept from a runner's earlier jobs.
        f"--base={'HEAD' if watching else inputs.base or Trigger.read().base}",
        watching and "--all",
        inputs.strict and "--strict",
        inputs.review and "--review",
        reruns and f"--reruns={reruns}",
    )
    return [option for option in options if option]


def _judge(arguments: list[str], reports: Path) -> int:
    outputs = [f"--output={format}={reports / name}" for format, name in FILES.items()]
    command = _loopctl("check", "--format=github", *arguments, *outputs)
    said = ""
    with subprocess.Popen(
        command, env=_environment(), stderr=subprocess.PIPE, encoding="utf-8", errors="replace"
    ) as done:
        for line in done.stderr or ():
            print(words.inert(plain(line)), end="", flush=True)
            said += line
    if done.returncode == UsageError.exit_code:
        raise UsageError(said)
    written = all((reports / name).exists() for name in FILES.values())
    if done.returncode not in EXIT_CODES.values() or not written:
        raise LoopctlError(f"{said}loopctl ended with code {done.returncode} and no report.")
    return done.returncode


def _accept_trouble() -> str:
    """Empty if `loopctl accept` is refused. It gets this step's own stdin, as any step's would."""
    try:
        done = subprocess.run(
            _loopctl("accept"), env=_environment(), capture_output=True, timeout=ACCEPT_SECONDS
        )
        # An unknown command exits 2 as well, and would prove nothing.
        if done.returncode == UsageError.exit_code and b"person" in done.stdout + done.stderr:
            print("`loopctl accept` is refused on this runner, as it should be.")
            return ""
        outcome = f"it exited {done.returncode}"
    except subprocess.TimeoutExpired:
        outcome = "it waited for an answer"
    return (
        f"`loopctl accept` was not refused on this runner: {outcome}. "
        "Only a person may move the bar. Make sure that the runner gives its steps no terminal."
    )


def _add_trouble(trouble: str, reports: Path, code: int) -> int:
    print(annotation("error", trouble, title="loopctl"))
    if code == EXIT_CODES["passed"]:
        _write(Report("", trouble=trouble), reports)
        return EXIT_CODES["unverified"]
    with open(reports / FILES[Format.markdown], "a", encoding="utf-8") as file:
        file.write(f"\n{markdown.fence(trouble)}\n")
    return code


def _write(report: Report, reports: Path) -> None:
    for format, name in FILES.items():
        (reports / name).write_text(render(report, format), encoding="utf-8")


def _loopctl(*arguments: str) -> list[str]:
    return [sys.executable, "-I", str(Path(sys.executable).with_name("loopctl")), *arguments]


def _environment() -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith(INPUT_PREFIX)}
    hidden = (*env.get("LOOPCTL_HIDE_ENV", "").split(), *_HIDDEN)
    return env | {"LOOPCTL_HIDE_ENV": " ".join(hidden)}
