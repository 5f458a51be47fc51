import sys

import pytest

from breachbench.core.errors import SetupError
from breachbench.core.plugins import load_plugins, plugin_names

FORMATS = ("breachbench.reports.formats", "breachbench.formats")


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(entry, source):
        info = tmp_path / "extra-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: extra\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[breachbench.formats]\n{entry}\n")
        (tmp_path / "extra_format.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    sys.modules.pop("extra_format", None)


def test_plugins_come_after_the_bundled_modules_and_are_named_without_being_imported(install):
    install("bare = extra_format", "def render(report): return 'mine'")
    assert plugin_names(*FORMATS) == ["csv", "html", "junit", "markdown", "sarif", "bare"]
    assert "extra_format" not in sys.modules
    assert load_plugins(*FORMATS, defines="render")["bare"].render(None) == "mine"
    assert list(load_plugins(None, FORMATS[1])) == ["bare"]
    assert list(load_plugins(FORMATS[0], "none", defines="render_comparison")) == ["csv", "markdown"]


@pytest.mark.parametrize(
    ("entry", "source", "cause"),
    [
        ("bare = extra_format", "def render(", "SyntaxError"),
        ("bare = extra_format", "raise SystemExit(0)", "SystemExit"),
        ("bare = not_there", "", "No module named 'not_there'"),
        ("bare = extra_format", "", "does not define render"),
        ("bare = extra_format:render", "render = str", "is not a module"),
        ("html = extra_format", "render = str", "'html' is taken"),
    ],
)
def test_a_broken_plugin_is_named_with_its_cause_and_its_package(install, entry, source, cause):
    install(entry, source)
    with pytest.raises(SetupError, match="uninstall the package extra") as raised:
        load_plugins(*FORMATS, defines="render")
    assert cause in str(raised.value)
