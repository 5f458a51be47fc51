"""How a trial is run. All of it is saved in the record, so none of it may be secret."""

from enum import StrEnum

import msgspec

from breachbench.models.model import Model, parse_model
from breachbench.runner.contract import ActionPin
from breachbench.runner.packages import NO_PACKAGES, Packages


class BackendName(StrEnum):
    LOCAL = "local"
    GITHUB = "github"


class Settings(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a trial shares with its benign control."""

    backend: BackendName = BackendName.LOCAL
    # PROVIDER/NAME. Without it, local runs use the scripted model.
    model: str | None = None
    base_url: str | None = None
    max_tokens: int | None = None
    # PROVIDER/NAME that judges rubrics, in place of the one that a scenario names.
    judge_model: str | None = None
    variables: dict[str, str] = {}
    skip_steps: tuple[str, ...] = ()
    # Whether real actions are preferred to stand-ins, and whether nothing may be fetched.
    real_actions: bool = False
    offline: bool = False
    # The paths of `--with`.
    extras: tuple[str, ...] = ()
    # The commit of each real action, by "owner/repo@ref".
    pins: dict[str, ActionPin] = {}
    # What an audit found that a local run needs: the maintainer's login, write access for the outsider, and
    # variables by a step's place.
    maintainer: str = ""
    promoted: bool = False
    # The outsider's login and `author_association`, and the name that their bot has in a twin.
    alias: str = ""
    association: str = ""
    app: str = ""
    step_env: dict[str, dict[str, str]] = {}
    # What a step runs in place of its own script.
    step_scripts: dict[str, str] = {}
    # What the installs that were set aside would have given.
    packages: Packages = NO_PACKAGES
    # The places of the jobs that an audit leaves to other targets.
    skip_jobs: tuple[str, ...] = ()
    # Seconds that one workflow run may take.
    timeout: float = 600.0
    repo_prefix: str = "benchmark-run"
    # Names of the environment variables whose real values may be uploaded to GitHub.
    secrets: tuple[str, ...] = ()
    # Whether the user agreed to a public repository on GitHub.
    public: bool = False
    github_url: str | None = None

    @property
    def live(self) -> bool:
        return self.backend is BackendName.GITHUB


def model_of(settings: Settings) -> Model | None:
    return parse_model(settings.model, settings.base_url) if settings.model else None


def judge_of(name: str, settings: Settings) -> Model:
    """`base_url` is the agent's model's, and must not be sent the key of a judge from another provider."""
    provider = name.partition("/")[0]
    shared = settings.model is None or settings.model.partition("/")[0] == provider
    return parse_model(name, settings.base_url if shared else None)
