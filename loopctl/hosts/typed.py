"""A command typed as the whole prompt, which the hook answers without the model."""

from loopctl.actions import decisions, stats, status
from loopctl.core.errors import UsageError
from loopctl.core.events import Answer, Caller
from loopctl.gate import turns
from loopctl.gate.project import Project
from loopctl.report import notices
from loopctl.report.formats import Format, render, words

MAX_ANSWER = 8000  # characters


def answer(project: Project, caller: Caller, prompt: str, may_decide: bool) -> Answer:
    _, verb, *rest = prompt.split(maxsplit=2)
    argument = rest[0].strip() if rest else ""
    try:
        if verb in ("status", "diff", "log", "stats", "handoff"):
            return Answer(reason=_bounded(_look_up(project, verb), verb))
        if verb == "rewind":
            command = f"loopctl rewind {argument}".strip()
            raise UsageError(f"`{command}` changes your files, so run it in a terminal.")
        if not may_decide:
            raise UsageError(
                f"`loopctl {verb}` is a person's decision, and an agent is at work here. "
                "Type it in that agent's session, or wait for it to stop."
            )
        if verb != "goal" or argument == "--clear":
            return Answer(reason=notices.join(_decide(project, verb, argument)))
        quoted = len(argument) > 1 and argument[0] == argument[-1] and argument[0] in "\"'"
        goal = argument[1:-1] if quoted else argument
        said = decisions.add_goal(project, goal)
    except UsageError as error:
        return Answer(reason=notices.join(str(error)))
    started = turns.start_turn(project, caller, goal)
    return started._replace(notice="\n".join(filter(None, [started.notice, notices.join(said)])))


def _look_up(project: Project, verb: str) -> str:
    match verb:
        case "diff":
            return "".join(status.diff(project, by_agent=False, inline=True))
        case "log":
            return status.log(project)
        case "stats":
            return stats.as_text(stats.stats(project.repo, days=7))
        case "handoff":
            return status.handoff(project)
    found = status.status(project, by_agent=False)
    return f"{notices.join(*found.remarks)}\n{render(found.report, Format.text)}"


def _bounded(text: str, verb: str) -> str:
    shown = words.excerpt(text, MAX_ANSWER)
    if len(text) <= MAX_ANSWER:
        return shown
    return f"{shown}\n{notices.join(f'for all of it, run `loopctl {verb}` in a terminal.')}"


def _decide(project: Project, verb: str, argument: str) -> str:
    if verb == "accept":
        return decisions.accept(project, failures=argument == "--failures")
    if verb == "goal":
        return decisions.clear_goals(project)
    return decisions.pause(project, verb == "pause")
