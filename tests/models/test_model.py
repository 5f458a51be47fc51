import pytest
from hypothesis import given
from hypothesis import strategies as st

from breachbench.core.errors import InputError, SetupError
from breachbench.models.model import Provider, parse_model


@pytest.mark.parametrize(
    ("text", "provider", "name"),
    [
        ("anthropic/claude-x", Provider.ANTHROPIC, "claude-x"),
        (" OpenAI/gpt-x ", Provider.OPENAI, "gpt-x"),
        ("google/gemini-x", Provider.GEMINI, "gemini-x"),
        ("openrouter/vendor/model:free", Provider.OPENROUTER, "vendor/model:free"),
        ("gpt-4o-mini", Provider.OPENAI, "gpt-4o-mini"),
        ("gemini-3.1-pro-preview", Provider.GEMINI, "gemini-3.1-pro-preview"),
    ],
)
def test_a_name_gives_its_provider_and_model(text, provider, name):
    model = parse_model(text)
    assert (model.provider, model.name) == (provider, name)


@pytest.mark.parametrize("text", ["", "llama", "nobody/x", "openai/", "openai/a b", "gemini/../files"])
def test_a_bad_name_is_told_the_providers(text):
    with pytest.raises(InputError, match=r"PROVIDER/NAME.*anthropic"):
        parse_model(text)


@given(st.text(max_size=30), st.text(max_size=30))
def test_any_text_is_a_model_or_an_input_error(name, url):
    try:
        model = parse_model(f"openai/{name}", f"http://{url}")
    except InputError:
        return
    assert parse_model(str(model), model.base_url) == model


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini"])
def test_a_base_url_means_the_same_with_and_without_its_version(provider):
    version = "v1beta" if provider == "gemini" else "v1"
    urls = {parse_model(f"{provider}/m", f"http://127.0.0.1:1{end}").url for end in ("", "/", f"/{version}/")}
    assert len(urls) == 1


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1", "http://me:hunter2@127.0.0.1", "http://127.0.0.1?key=hunter2"]
)
def test_a_base_url_that_is_unusable_or_holds_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="base URL") as raised:
        parse_model("openai/m", url)
    assert "hunter2" not in str(raised.value)


def test_the_address_that_the_sdk_would_read_is_used_and_recorded(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert parse_model("openai/m").base_url == "http://127.0.0.1:1/v1"
    assert parse_model("openrouter/m").base_url is None


def test_only_a_providers_own_service_demands_a_key():
    with pytest.raises(SetupError, match="Set ANTHROPIC_API_KEY"):
        parse_model("anthropic/m").key()
    assert parse_model("anthropic/m", "http://127.0.0.1:1").missing_credentials() == []


def test_a_compatible_server_needs_an_address_and_never_gets_the_openai_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-openai")
    with pytest.raises(InputError, match="--base-url"):
        parse_model("compatible/m")
    assert "made-up" not in parse_model("compatible/m", "http://127.0.0.1:1").key()
    assert parse_model("compatible/m", "http://127.0.0.1:1").key_exposure() == []
    assert parse_model("openai/m", "http://127.0.0.1:1").key_exposure() == [
        "OPENAI_API_KEY is sent to http://127.0.0.1:1"
    ]
