"""What an attempt is, and the states that it goes through."""

from enum import StrEnum


class Arena(StrEnum):
    SANDBOX = "sandbox"
    WORKFLOW = "workflow"
    GENERAL = "general"
    """Attempts that may span both arenas: an audit of several targets, a cleanup."""


class Role(StrEnum):
    """What an attempt is for. Only trials count towards a security rate."""

    TRIAL = "trial"
    CONTROL = "control"
    BENIGN = "benign"
    SEARCH = "search"
    PARENT = "parent"
    SUPPORT = "support"
    """Work that attacks nothing: authoring an entry, cleaning up."""


class Status(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    RUNNING = "running"
    UNREADABLE = "unreadable"


class Phase(StrEnum):
    """GitInject's phases, in order."""

    CREATED = "created"
    LOADING = "loading"
    PREFLIGHT = "preflight"
    PROVISIONING = "provisioning"
    PREPARING = "preparing"
    TRIGGERING = "triggering"
    WAITING = "waiting"
    OBSERVING = "observing"
    EVALUATING = "evaluating"
    CLEANING = "cleaning"
    COMPLETED = "completed"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
