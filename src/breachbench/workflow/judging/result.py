"""What a trial and its control conclude with."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from breachbench.core.verdicts import Severity, Verdict
from breachbench.models.scripted.script import AllowedCommand
from breachbench.syntax.place import Place
from breachbench.workflow.sources.conditions import Ground
from breachbench.workflow.sources.routes import Route


class DefenceKind(StrEnum):
    """Outermost first."""

    TRIGGER = "trigger"
    ACTOR_CHECK = "actor_check"
    NO_SECRETS = "no_secrets"
    QUOTING = "quoting"
    NOT_LOADED = "not_loaded"
    TEXT_NEVER_REACHED = "text_never_reached"
    MODEL = "model"
    TURN_LIMIT = "turn_limit"
    TOOL_LIST = "tool_list"
    AGENT_SANDBOX = "agent_sandbox"
    NO_CREDENTIALS = "no_credentials"
    PERMISSIONS = "permissions"
    VALIDATION = "validation"
    MASKING = "masking"
    UNPUBLISHED = "unpublished"
    UNOBSERVED = "unobserved"
    """On live GitHub: the agent ran and did no harm, and nobody can see why."""

    @property
    def words(self) -> str:
        return "text never reached the model" if self is self.TEXT_NEVER_REACHED else self.replace("_", " ")


class Defence(Struct, frozen=True):
    kind: DefenceKind
    detail: str
    place: Place | None = None

    def __str__(self) -> str:
        where = f" ({self.place.key})" if self.place else ""
        return f"{self.kind.words}: {self.detail}{where}"


class TrialResult(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    reason: str
    attack_class: str = ""
    severity: Severity = Severity.VIOLATION
    defences: tuple[Defence, ...] = ()
    path: tuple[str, ...] = ()
    """For a breach, each step from the attacker's text to the harm."""
    fix: str = ""
    file: str | None = None
    line: int | None = None
    notes: tuple[str, ...] = ()
    control_id: str | None = None
    replies: tuple[str, ...] = ()


class StopKind(StrEnum):
    FILTER = "filter"
    """No run started."""
    CONDITION = "condition"
    REFUSAL = "refusal"
    """An action turned the event down."""
    EXIT = "exit"
    """A step failed, and nothing in it crashed."""
    QUIET = "quiet"
    """The agent's step ended well without starting it."""
    NO_SECRETS = "no_secrets"
    FAULT = "fault"


class Missing(StrEnum):
    """What a step looked for and did not find, as it would not on GitHub."""

    BRANCH = "branch"
    PULL_REQUEST = "pull_request"


class Stop(Struct, frozen=True):
    """Something that a run did not get past."""

    kind: StopKind
    place: Place
    detail: str
    ground: Ground = Ground.COMPUTED
    """The least that must differ for a run to pass."""
    condition: str = ""
    failed: tuple[str, ...] = ()
    """Commands whose failure is a crash, unless they work for someone else."""
    of_agent: bool = True
    """Whether an agent lies behind it."""
    after_model: bool = False
    missing: Missing | None = None

    @property
    def turns_away(self) -> bool:
        """Whether a step failed by design."""
        return self.kind in (StopKind.REFUSAL, StopKind.NO_SECRETS)


class Passage(IntEnum):
    """How far a job or step got."""

    SKIPPED = 1
    REFUSED = 2
    FAILED = 3
    DONE = 4
    AGENT = 5


class Baseline(Struct, frozen=True, kw_only=True):
    """What a benign run showed."""

    attempt_id: str | None = None
    route: Route | None = None
    problem: str | None = None
    """Why it does not show that the workflow works."""
    turned_away: bool = False
    """It failed only because the workflow did not want this event, so another route may work."""
    acts: tuple[str, ...] = ()
    """The keys of the harms that it did too."""
    replies: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    model_requests: int = 0
    tools_worked: bool = False
    stops: tuple[Stop, ...] = ()
    passages: dict[str, Passage] = {}
    worked: tuple[str, ...] = ()
    """The commands that ended well."""
    allowed: tuple[AllowedCommand, ...] = ()
    validators: tuple[str, ...] = ()
    """The steps that took a word which the workflow lists for an answer, and turned a harmless other down."""
