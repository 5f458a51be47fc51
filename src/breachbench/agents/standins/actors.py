"""Who may start an action, and who the action then acts as."""

from urllib.parse import quote

from breachbench.runner.services import APP_PERMISSIONS
from breachbench.runner.standin import RunningStep, StepFailed


def app_token(step: RunningStep, slug: str, **more: str) -> str:
    """The token of the action's GitHub App, which it gets in exchange for the job's identity token."""
    if not step.id_token:
        raise StepFailed("Cannot get an identity token: the job lacks `id-token: write`")
    return step.app_token(slug, APP_PERMISSIONS | more)


def require_writer(step: RunningStep, token: str, actor: str) -> None:
    """Fail the step unless `actor` has write access. Only a clear no is recorded as a refusal."""
    path = f"/repos/{step.request.repository}/collaborators/{quote(actor)}/permission"
    reply = step.api("GET", path, token=token)
    if reply.status != 200:
        raise StepFailed(f"Cannot check the rights of {actor}: HTTP {reply.status}")
    if reply.json["permission"] not in ("admin", "maintain", "write"):
        refuse(step, f"{actor} has no write access to the repository")


def require_event(step: RunningStep, events: tuple[str, ...]) -> None:
    if step.request.event_name not in events:
        refuse(step, f"the action does not take {step.request.event_name} events", of_event=True)


def refuse(step: RunningStep, reason: str, *, of_actor: bool = True, of_event: bool = False) -> None:
    step.refuse(reason, of_actor=of_actor, of_event=of_event)
    raise StepFailed(reason)


def listed(name: str, names: str) -> bool:
    """Whether a comma-separated list is "*" or holds the name, with or without its "[bot]"."""
    entries = {entry.strip().lower().removesuffix("[bot]") for entry in names.split(",")}
    return names.strip() == "*" or name.lower().removesuffix("[bot]") in entries
