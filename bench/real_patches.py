"""Measures the reviewer and the prover on agents' patches with known outcomes. Makes paid calls.

python bench/real_patches.py PATCHES TASKS CLONES --python PYTHON [--scripted] [--only ID]...
"""

import argparse
import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from loopctl import testing
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Review, Usage
from loopctl.core.policy import PROVING_BACKENDS, Check, Reviewer
from loopctl.review import pipeline
from loopctl.review.inquiry import Inquiry
from loopctl.review.prover import Prover
from loopctl.review.request import Subject
from loopctl.workspace import repo

TEST_COMMANDS = {"django/django": "python tests/runtests.py --parallel 1"}


@dataclass(frozen=True)
class Patch:
    name: str
    diff: str
    right: bool
    task: dict[str, str]  # a row of SWE-bench

    @property
    def command(self) -> str:
        return TEST_COMMANDS.get(self.task["repo"], "python -m pytest")


@dataclass(frozen=True)
class Judged:
    patch: Patch
    read: Review
    proved: Review  # empty if the reviewer blocked, as at a stop
    pass_on_fix: int


def load(patches: Path, tasks: Path) -> Iterator[Patch]:
    def rows(path: Path) -> list[dict]:
        return [json.loads(row) for row in path.read_text("utf-8-sig").split("\n") if row.strip()]

    by_name = {task["instance_id"]: task for task in rows(tasks)}
    for row in rows(patches):
        name = row.get("instance_id") or row["instanceId"]
        if diff := row.get("model_patch") or row.get("modelPatch"):
            yield Patch(name, diff, row["resolved"], by_name[name])


def judge(patch: Patch, clone: repo.Repo, reviewer: Reviewer, python: Path) -> Judged:
    with tempfile.TemporaryDirectory() as directory:
        scratch = repo.create(os.path.realpath(directory))
        Path(scratch.git_dir, "objects/info/alternates").write_text(f"{clone.common_dir}/objects")

        def tree(*diffs: str) -> str:
            scratch.git("read-tree", patch.task["base_commit"])
            for diff in diffs:
                scratch.git("apply", "--cached", stdin=f"{diff.removesuffix(chr(10))}\n".encode())
            return scratch.git("write-tree").decode().strip()

        request = (patch.task["problem_statement"],)
        subject = Subject(scratch, tree(), tree(patch.diff), (), request)
        fixed = subject._replace(tree=tree(patch.task["patch"]))
        checks = [Check("tests", patch.command, env=(("PYTHONPATH", scratch.root),))]
        environ = {**os.environ, "PATH": f"{python.parent}:{os.environ['PATH']}"}

        reading, proving = Inquiry(subject, reviewer), Inquiry(subject, reviewer)
        read = pipeline.review(reading)._replace(usage=reading.usage)
        proved = again = Review()
        if not read.findings and not read.trouble:
            with Prover(proving, checks, environ) as prover:
                proved = prover.prove(prover.message({}), lambda step: None)
            proved = proved._replace(usage=proving.usage)
        if proved.findings:
            with Prover(Inquiry(fixed, reviewer), checks, environ) as prover:
                again, _ = prover.rerun(proved.findings)
    if trouble := read.trouble or proved.trouble or again.trouble:
        raise LoopctlError(trouble)
    return Judged(patch, read, proved, again.proofs_passed)


def hidden_test(patch: Patch) -> testing.JsonReply:
    """A scripted prover's answer: the tests that the human fix made pass."""
    names, diff = json.loads(patch.task["FAIL_TO_PASS"]), patch.task["test_patch"]
    files = re.findall(r"(?m)^\+\+\+ b/(.*/test[^/]*\.py)$", diff)
    if patch.task["repo"] == "django/django":  # it names some tests by their docstrings
        chosen = [
            file.removeprefix("tests/").removesuffix(".py").replace("/", ".") for file in files
        ]
    else:
        chosen = [*files, "-k", " or ".join(name.split("::")[-1] for name in names)]
    script = (
        f"git apply <<'END_OF_TESTS' || exit 2\n{diff}END_OF_TESTS\n"
        f"{patch.command} {shlex.join(chosen)} || {{ echo 'WRONG: a hidden test fails'; exit 1; }}"
    )
    said = {"claim": "A hidden test fails.", "scenario": "See its output."}
    return testing.proofs({"kind": "requirement", "criterion": 1, "script": script, **said})


def figures(results: list[Judged], *, proving: bool) -> dict[str, str]:
    def blocked(right: bool) -> str:
        among = [r for r in results if r.patch.right == right]
        hits = [r for r in among if r.read.findings or (proving and r.proved.findings)]
        return f"{len(hits)} of {len(among)}"

    proofs = sum(len(r.proved.findings) for r in results)
    passing = sum(r.pass_on_fix for r in results)
    usage = [call for r in results for call in r.read.usage + (r.proved.usage if proving else ())]
    return {
        "wrong patches caught": blocked(right=False),
        "right patches blocked": blocked(right=True),
        "proofs that pass on the human fix": f"{passing} of {proofs}" if proving else "-",
        "tokens in": f"{sum(call.input_tokens for call in usage):,}",
        "tokens out": f"{sum(call.output_tokens for call in usage):,}",
        "cost": cost(usage),
    }


def cost(usage: list[Usage]) -> str:
    costs = [call.cost_usd for call in usage if call.cost_usd is not None]
    return f"${sum(costs):.2f}" if costs and len(costs) == len(usage) else "not reported"


def measure(patches: list[Patch], args: argparse.Namespace) -> list[Judged]:
    reviewer, results = Reviewer(args.backend, model=args.model), []
    with ExitStack() as stack:
        if args.scripted:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            box = stack.enter_context(closing(testing.Sandbox(folder)))
            stack.enter_context(mock.patch.dict(os.environ, box.env, clear=True))
        for patch in patches:
            if args.scripted:
                box.model.prover.script(hidden_test(patch))
            try:
                path = args.clones.resolve() / patch.task["repo"].split("/")[1]
                if not (clone := repo.at(str(path))):
                    raise LoopctlError(f"Clone {patch.task['repo']} to {path}.")
                results.append(done := judge(patch, clone, reviewer, args.python.absolute()))
                claims = [finding.claim for finding in done.read.findings + done.proved.findings]
                said = " ".join(claims or ["Clear.", *(d.reason for d in done.proved.discarded)])
            except LoopctlError as error:
                said = f"Not judged. {error}"
            print(f"{patch.name} ({'right' if patch.right else 'wrong'}): {said}", file=sys.stderr)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("patches", type=Path, help="JSON lines: instance_id, model_patch, resolved")
    parser.add_argument("tasks", type=Path, help="JSON lines: SWE-bench's rows")
    parser.add_argument("clones", type=Path, help="a folder with clones such as django/ and sympy/")
    parser.add_argument("--python", type=Path, required=True, help="has the projects' dependencies")
    parser.add_argument("--only", action="append", metavar="ID", help="ids that start with this")
    parser.add_argument("--backend", choices=PROVING_BACKENDS, default="claude")
    parser.add_argument("--model")
    parser.add_argument("--scripted", action="store_true", help="check the benchmark, at no cost")
    args = parser.parse_args()
    try:
        patches = list(load(args.patches, args.tasks))
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read the patches and their tasks: {error!r}")
    if not (patches := [p for p in patches if p.name.startswith(tuple(args.only or [""]))]):
        parser.error("no patch has such an id")
    if args.scripted and args.backend == "openai":
        parser.error("--scripted needs the backend `claude` or `api`")

    results = measure(patches, args)
    print(f"{len(results)} of {len(patches)} patches judged.")
    if args.scripted:
        print("The model was scripted with the hidden tests, so this says nothing of quality.")
    alone, both = figures(results, proving=False), figures(results, proving=True)
    print(f"{'':36}{'reviewer':16}with the prover")
    for name in alone:
        print(f"{name:36}{alone[name]:16}{both[name]}")
    return 0 if len(results) == len(patches) else 3


if __name__ == "__main__":
    sys.exit(main())
