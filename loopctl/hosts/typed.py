"""A command typed as the whole prompt, which the hook answers without the model."""

from loopctl.actions import decisions, status
from loopctl.core.errors import UsageError
from loopctl.core.events import Answer, Caller
from loopctl.gate import turns
from loopctl.gate.project import Project
from loopctl.hosts import prompts
from loopctl.hosts.host import Host
from loopctl.report import notices
from loopctl.report.formats import Format, render


def answer(project: Project, host: Host, caller: Caller, prompt: str) -> Answer:
    _, verb, *rest = prompt.split(maxsplit=2)
    argument = rest[0].strip() if rest else ""
    try:
        if verb == "status":
            found = status.status(project, by_agent=False)
            lines = (notices.join(*found.remarks), render(found.report, Format.text))
            return Answer(reason="\n".join(lines).strip())
        if not prompts.may_decide(project, host, caller):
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


def _decide(project: Project, verb: str, argument: str) -> str:
    if verb == "accept":
        return decisions.accept(project, failures=argument == "--failures")
    return (
        decisions.clear_goals(project)
        if verb == "goal"
        else decisions.pause(project, verb == "pause")
    )
