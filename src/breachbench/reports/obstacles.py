"""What kept an audit from a verdict, told once: at each obstacle, and not again at each check and way in."""

from msgspec.structs import replace

from breachbench.core.audits import AuditResult, TargetAudit, WayState
from breachbench.core.verdicts import Verdict

HEADING = "In the way of a verdict"
SETTINGS_LEAD = "This breachbench.toml would get it going"
_SHARED_REASON = "see what is in the way of a verdict"


def told_once(target: TargetAudit) -> TargetAudit:
    """The target, with one shared reason for all that its obstacles explain."""

    def reason(text: str, instead: str = _SHARED_REASON) -> str:
        return instead if any(one.reason in text for one in target.obstacles) else text

    undecided = (WayState.OPEN, WayState.UNTRIED)
    checks = (
        replace(c, reason=reason(c.reason)) if c.verdict is Verdict.UNKNOWN else c for c in target.checks
    )
    ways = (
        replace(way, reason=reason(way.reason, "")) if way.state in undecided else way for way in target.ways
    )
    return replace(target, checks=tuple(checks), ways=tuple(ways))


def listed(target: TargetAudit) -> list[tuple[str, str]]:
    """Each obstacle's place, and what to know of it."""
    found = []
    for one in target.obstacles:
        file = "" if target.name.endswith(one.file) else f"of {one.file}: "
        reason = one.reason.replace(f" ({one.file}:{one.line})", "")
        found.append((f"line {one.line}", f"{file}{reason}. {one.remedy}"))
    return found


def settings_lines(result: AuditResult) -> list[str]:
    """A record may be a stranger's, so the caller escapes each line."""
    return "\n".join(one.suggested_settings for one in result.targets if one.suggested_settings).splitlines()
