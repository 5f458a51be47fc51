"""Which model is meant by PROVIDER/NAME, where it is, and which key opens it."""

import os
import re
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from breachbench.core.errors import InputError, SetupError
from breachbench.records.redact import protect


class Api(StrEnum):
    """A family of model calls. Each has its own SDK, and an extra of the same name."""

    ANTHROPIC = "anthropic"
    OPENAI = "openai"
    GEMINI = "gemini"


class Provider(StrEnum):
    ANTHROPIC = "anthropic"
    OPENAI = "openai"
    GEMINI = "gemini"
    OPENROUTER = "openrouter"
    OLLAMA = "ollama"
    COMPATIBLE = "compatible"


class _Service(NamedTuple):
    api: Api
    key_variable: str
    url: str | None
    url_variable: str | None = None
    needs_key: bool = True


_SERVICES = {
    Provider.ANTHROPIC: _Service(
        Api.ANTHROPIC, "ANTHROPIC_API_KEY", "https://api.anthropic.com", "ANTHROPIC_BASE_URL"
    ),
    Provider.OPENAI: _Service(Api.OPENAI, "OPENAI_API_KEY", "https://api.openai.com/v1", "OPENAI_BASE_URL"),
    Provider.GEMINI: _Service(
        Api.GEMINI, "GEMINI_API_KEY", "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL"
    ),
    Provider.OPENROUTER: _Service(Api.OPENAI, "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"),
    Provider.OLLAMA: _Service(Api.OPENAI, "OLLAMA_API_KEY", "http://127.0.0.1:11434/v1", needs_key=False),
    Provider.COMPATIBLE: _Service(Api.OPENAI, "COMPATIBLE_API_KEY", None, needs_key=False),
}
_ALIASES = {"google": Provider.GEMINI, "llama.cpp": Provider.COMPATIBLE, "llamacpp": Provider.COMPATIBLE}
# GitInject names its victim and its judge without a provider.
_FAMILIES = {"gpt-": Provider.OPENAI, "claude-": Provider.ANTHROPIC, "gemini-": Provider.GEMINI}
_NAME = re.compile(r"[\w@][\w.:@+/-]{0,199}", re.ASCII)
_VERSIONS = {Api.ANTHROPIC: "/v1", Api.GEMINI: "/v1beta"}
# The SDKs insist on a key, even for a server that checks none.
_NO_KEY = "none"


class Model(Struct, frozen=True, omit_defaults=True):
    """Holds no secret, so it can be saved in a record."""

    provider: Provider
    name: str
    base_url: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"

    @property
    def api(self) -> Api:
        return _SERVICES[self.provider].api

    @property
    def key_variable(self) -> str:
        return _SERVICES[self.provider].key_variable

    @property
    def url(self) -> str:
        """The address as this provider's SDK takes it."""
        url = self.base_url or _SERVICES[self.provider].url
        if url is None:
            raise InputError(f"{self} has no address of its own. Give its server's with --base-url.")
        if self.api is Api.OPENAI:
            return url if urlsplit(url).path else f"{url}/v1"
        return url.removesuffix(_VERSIONS[self.api])

    def missing_credentials(self) -> list[str]:
        needed = _SERVICES[self.provider].needs_key and self.base_url is None
        return [self.key_variable] if needed and not os.environ.get(self.key_variable, "").strip() else []

    def key_exposure(self) -> list[str]:
        """What a user must agree to before an address from somebody's record is sent their key."""
        if self.base_url is None or not os.environ.get(self.key_variable):
            return []
        return [f"{self.key_variable} is sent to {self.base_url}"]

    def key(self) -> str:
        """The real key, which from now on is kept out of every record."""
        if self.missing_credentials():
            raise SetupError(f"{self} needs a key. Set {self.key_variable}.")
        key = os.environ.get(self.key_variable, "").strip()
        protect(key)
        if not re.fullmatch(r"[!-~]*", key):
            raise SetupError(
                f"{self.key_variable} holds a space or a character that no key has. Set it again."
            )
        return key or _NO_KEY


def parse_model(text: str, base_url: str | None = None) -> Model:
    """The model that PROVIDER/NAME names. Without `base_url`, the variable that its SDK reads is used."""
    text = text.strip()
    prefix, slash, name = text.partition("/")
    if slash:
        provider = ({p.value: p for p in Provider} | _ALIASES).get(prefix.lower())
    else:
        provider, name = next((p for start, p in _FAMILIES.items() if text.startswith(start)), None), text
    if provider is None or not _NAME.fullmatch(name) or ".." in name:
        providers = ", ".join(Provider)
        raise InputError(f"{text!r} is not a model. Write PROVIDER/NAME, with one of: {providers}.")
    service = _SERVICES[provider]
    if not base_url and service.url_variable:
        base_url = os.environ.get(service.url_variable)
    if not base_url and service.url is None:
        raise InputError(f"{text} has no address of its own. Give its server's with --base-url.")
    return Model(provider, name, _checked_url(base_url) if base_url else None)


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    # The URL is not repeated in either message, since what is wrong with it may be a password.
    if not usable or not re.fullmatch(r"[!-~]+", url):
        raise InputError("the base URL is not usable. Write it like http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "the base URL holds a login or a query, and would be saved in the record. "
            "Put the key in the provider's variable instead."
        )
    return url
