import pytest

from breachbench.core.errors import InputError
from breachbench.sandbox.author.lineup import lineup_task

LINEUP = """\
repairs = 2
base_url = "http://127.0.0.1:1/v1"
models = [
    "openrouter/vendor/big:free",
    { name = "mine", model = "compatible/small", base_url = "http://127.0.0.1:2/v1" },
]
"""


def settings(tmp_path, data):
    (tmp_path / "lineup.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return lineup_task(tmp_path / "lineup.toml").settings


def test_each_model_gets_a_name_and_an_address(tmp_path):
    read = settings(tmp_path, LINEUP)
    assert read["repairs"] == 2
    assert {name: model["base_url"] for name, model in read["entrants"].items()} == {
        "vendor-big-free": "http://127.0.0.1:1/v1",
        "mine": "http://127.0.0.1:2/v1",
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert settings(tmp_path, LINEUP.replace("\n", "\r\n").encode(encoding)) == settings(tmp_path, LINEUP)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "models"),
        ("models = [", "Invalid"),
        ('models = ["openai/a"]', "length >= 2"),
        ('models = ["openai/a", "nobody/b"]', "'nobody/b' is not a model"),
        ('models = ["openai/a", "anthropic/A"]', "two models would be called A"),
        ('models = ["openai/a", {model = "openai/b", name = "../up"}]', "the name '../up'"),
        ('models = ["openai/a", {model = "openai/b", api_key = "x"}]', "unknown field `api_key`"),
        ('repairs = -1\nmodels = ["openai/a", "openai/b"]', "repairs"),
        (b"\xff\x00\xfe", "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, why):
    with pytest.raises(InputError, match=rf"lineup\.toml: .*{why}"):
        settings(tmp_path, text)
