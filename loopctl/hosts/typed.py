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
    _, verb, *rest = prompt.strip().split(maxsplit=2)
    argument = "".join(rest)
    try:
        match verb:
            case "status" | "diff" | "log" | "stats" | "handoff":
                return Answer(reason=_look_up(project, verb))
            case "rewind":
                command = f"loopctl rewind {argument}".strip()
                said = f"`{command}` changes your files, so run it in a terminal."
            case _ if not may_decide:
                said = (
                    f"`loopctl {verb}` is a person's decision, and an agent is at work here. "
                    "Type it in that agent's session, or wait for it to stop."
                )
            case "accept":
                said = decisions.accept(project, failures=argument == "--failures")
            case "pause" | "resume":
                said = decisions.pause(project, verb == "pause")
            case "goal" if argument == "--clear":
                said = decisions.clear_goals(project)
            case _:
                return _pursue(project, caller, argument)
    except UsageError as error:
        said = str(error)
    return Answer(reason=notices.join(said))


def _pursue(project: Project, caller: Caller, goal: str) -> Answer:
    """A new goal is also the prompt, so the model hears it."""
    if len(goal) > 1 and goal[0] == goal[-1] and goal[0] in "\"'":
        goal = goal[1:-1]
    said = notices.join(decisions.add_goal(project, goal))
    started = turns.start_turn(project, caller, goal)
    return started._replace(notice=f"{started.notice}\n{said}".strip())


def _look_up(project: Project, verb: str) -> str:
    if verb == "status":
        found = status.status(project, by_agent=False)
        text = f"{notices.join(*found.remarks)}\n{render(found.report, Format.text)}"
    elif verb == "diff":
        text = "".join(status.diff(project, by_agent=False, inline=True))
    elif verb == "stats":
        text = stats.as_text(stats.stats(project.repo, days=7))
    elif verb == "log":
        text = status.log(project)
    else:
        text = status.handoff(project)
    shown = words.excerpt(text, MAX_ANSWER)
    if len(text) > MAX_ANSWER:
        shown += "\n" + notices.join(f"for all of it, run `loopctl {verb}` in a terminal.")
    return shown
