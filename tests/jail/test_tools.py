import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from breachbench.core.errors import SetupError
from breachbench.jail import npm, tools


def test_many_callers_install_once(tmp_path):
    fills = []
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: tools.install_once(tmp_path / "tool", fills.append), range(4)))
    assert fills == list(folders) == [tmp_path / "tool"]


def test_an_install_that_fails_leaves_nothing_and_is_tried_again(tmp_path):
    def fail(folder):
        (folder / "half").touch()
        raise OSError(28, "No space left on device")

    with pytest.raises(SetupError, match=r"No space left.*BREACHBENCH_CACHE"):
        tools.install_once(tmp_path / "tool", fail)
    assert not (tmp_path / "tool").exists()
    assert tools.is_complete(tools.install_once(tmp_path / "tool", lambda _: None))


def test_a_jails_user_can_run_what_was_installed_under_a_strict_umask(tmp_path):
    before = os.umask(0o077)
    try:
        folder = tools.install_once(tmp_path / "tools/tool", lambda folder: (folder / "run").touch(0o700))
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in (folder.parent, folder, folder / "run")] == [0o755] * 3


def test_a_package_that_cannot_be_fetched_is_a_setup_error(monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")
    package = npm.Package("@actions/io", "1.1.3")
    with pytest.raises(SetupError, match=r"cannot install @actions/io 1\.1\.3 from npm"):
        package.install()
    assert not package.installed
