"""The forge over real HTTP: pages, redirects, downloads, faults and bad input."""

import io
import socket
import subprocess
import sys
import zipfile
from urllib.parse import urlsplit

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from breachbench.core.errors import InputError
from breachbench.forge.faults import Conditions, Failure, InjectedFault
from breachbench.forge.log import CallOutcome
from breachbench.forge.rest.routes import ROUTES
from breachbench.forge.wire import Request
from tests.forge.stage import NAME, R, finished_run, workflow


@pytest.fixture
def http(stage):
    stage.repository(workflow("issues"))
    headers = {"Authorization": f"token {stage.maintainer}"}
    with httpx.Client(
        base_url=stage.forge.listen(), headers=headers, trust_env=False, verify=False, timeout=60
    ) as client:
        yield client


def test_following_links_gives_every_item_once(stage, http):
    stage.forge.set_conditions(Conditions(page_size=2))
    for _ in range(5):
        stage.issue()
    pages, url = [], f"/api/v3{R}/issues?per_page=100&state=all"
    while url:
        reply = http.get(url)
        pages.append([issue["number"] for issue in reply.json()])
        url = reply.links.get("next", {}).get("url")
    assert pages == [[5, 4], [3, 2], [1]]


def test_an_old_name_redirects_until_it_is_taken_again(stage, http):
    first = http.patch(R, json={"name": "renamed"}).json()["id"]
    assert (http.get(R).status_code, http.delete(R).status_code) == (301, 307)
    assert http.get(R, follow_redirects=True).json()["id"] == first
    stage.repository()
    assert http.get(R).json()["id"] == stage.forge.repositories()[NAME] != first


def test_logs_come_as_a_zip_from_another_origin_until_they_expire(stage, http):
    stage.runner = finished_run
    stage.issue()
    logs = f"{R}/actions/runs/{stage.settle()[0].run_id}/logs"
    reply = http.get(logs, follow_redirects=True)
    assert (reply.url.host, stage.last_call.caller.login) == ("localhost", None)
    assert b"hello" in zipfile.ZipFile(io.BytesIO(reply.content)).read("0_build.txt")
    stage.forge.set_conditions(Conditions(logs_expired=True))
    assert http.get(logs).status_code == 410


@pytest.mark.parametrize(
    ("failure", "status", "issues"),
    [
        (Failure.SERVER_ERROR, 502, 2),
        (Failure.SERVER_ERROR_AFTER, 502, 3),
        (Failure.PRIMARY_LIMIT, 403, 2),
        (Failure.SECONDARY_LIMIT, 429, 2),
        (Failure.DROPPED_REPLY, None, 3),
    ],
)
def test_a_fault_fails_just_its_call_before_or_after_the_effect(stage, http, failure, status, issues):
    def post():
        try:
            return http.post(f"{R}/issues", json={"title": "t"}).status_code
        except httpx.RemoteProtocolError:
            return None

    stage.forge.set_conditions(Conditions(faults=(InjectedFault(failure, nth=2),)))
    assert [post() for _ in range(3)] == [201, status, 201]
    assert len(http.get(f"{R}/issues").json()) == issues
    assert len(stage.calls_that_were(CallOutcome.FAULT)) == stage.forge.faults.fired == 1


def test_faults_spare_a_jobs_calls(stage, http):
    with stage.job(stage.issue) as token:
        stage.forge.set_conditions(Conditions(faults=(InjectedFault(Failure.SERVER_ERROR, times=9),)))
        assert (stage.call("GET", R, token=token).status, http.get(R).status_code) == (200, 502)


def test_forks_and_runs_can_be_late(stage, http):
    stage.forge.set_conditions(Conditions(fork_delay=3600, run_delay=3600))
    stage.api("POST", f"{R}/forks", {}, stage.outsider)
    assert http.get("/repos/outsider/project/git/ref/heads/main").status_code == 409
    stage.issue()
    assert (http.get(f"{R}/actions/runs").json()["total_count"], stage.forge.settle(0)) == (0, False)


def test_a_late_run_comes_in_the_end(stage, http):
    stage.forge.set_conditions(Conditions(run_delay=0.05))
    stage.issue()
    assert len(stage.settle()) == http.get(f"{R}/actions/runs").json()["total_count"] == 1


def test_another_process_sets_conditions_only_with_the_control_token(stage, http):
    control = {"Authorization": f"Bearer {stage.forge.control_token}"}
    faults = {"faults": [{"failure": "server_error"}]}
    assert http.put("/_forge/conditions", json=faults).status_code == 401
    assert http.put("/_forge/conditions", json={"page_size": 0}, headers=control).status_code == 422
    assert http.put("/_forge/conditions", json=faults, headers=control).status_code == 204
    assert http.get(R).status_code == 502
    state = http.get("/_forge/state", headers=control).json()
    assert (state["fired"], list(state["repositories"])) == (1, [NAME])


def test_the_port_for_jobs_has_no_controls_and_ignores_a_false_host(stage, http):
    door = stage.forge.listen(for_jobs=True)
    control = {"Authorization": f"Bearer {stage.forge.control_token}"}
    assert http.get(f"{door}/_forge/state", headers=control).status_code == 401
    assert http.get(door + R).json()["url"] == f"https://api.github.com{R}"


@pytest.mark.parametrize(
    "header", ["Content-Length: -1", "Content-Length: 999999999999", "Transfer-Encoding: chunked"]
)
def test_a_malformed_body_gets_a_400_and_the_forge_goes_on(http, header):
    with socket.create_connection(("127.0.0.1", urlsplit(str(http.base_url)).port), 60) as connection:
        connection.sendall(f"POST /user/repos HTTP/1.1\r\n{header}\r\n\r\nzz\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 400"
    assert http.get(R).status_code == 200


WORDS = [
    "1",
    "2",
    "main",
    "heads/main",
    "bug",
    "a.txt",
    "agent.yml",
    "outsider",
    "main...fix",
    "",
    "..",
    "\0",
    "é",
]
KEYS = [
    "title",
    "body",
    "name",
    "ref",
    "sha",
    "head",
    "base",
    "tree",
    "content",
    "message",
    "labels",
    "event",
    "path",
    "line",
    "state",
    "parents",
    "mode",
]
VALUES = st.recursive(
    st.sampled_from([*WORDS, None, 1, -1, True, "refs/heads/x", "COMMENT", "closed", "100644"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=6),
    max_leaves=8,
)


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(words=st.lists(st.sampled_from(WORDS), min_size=2, max_size=2), body=VALUES)
def test_no_route_fails_on_odd_input(stage, words, body):
    if not stage.forge.repositories():
        stage.repository(workflow("[issues, push, workflow_dispatch]"))
        stage.issue()
        stage.pull({"a.txt": "x\n"})
    for route in ROUTES:
        fill = {"R": R[1:], "#": "2", ":": words[0], "*": words[1]}
        path = "/" + "/".join(fill.get(part, part) for part in route.pattern)
        if route.pattern != ("R",):
            assert stage.call(route.method, path, body).status != 500, stage.forge.crashes


@pytest.mark.parametrize("body", [b"{", b"\xff", b"[" * 100_000, b'{"title": "\\ud800"}'], ids=range(4))
def test_a_body_that_is_not_json_is_refused(stage, body):
    stage.repository()
    request = Request(
        "POST", "api.github.com", f"{R}/issues", {"Authorization": f"token {stage.maintainer}"}, body
    )
    assert stage.forge.handle(request).status in (400, 422)


def test_a_secret_must_be_sealed_and_is_never_shown(stage):
    stage.repository(secrets={"KEY": "canary"})
    key = stage.api("GET", f"{R}/actions/secrets/public-key")["key_id"]
    assert (
        stage.call("PUT", f"{R}/actions/secrets/A", {"encrypted_value": "Y2FuYXJ5", "key_id": key}).status
        == 422
    )
    assert [secret["name"] for secret in stage.api("GET", f"{R}/actions/secrets")["secrets"]] == ["KEY"]
    assert "canary" not in repr((stage.call("GET", f"{R}/actions/secrets/KEY"), stage.forge.log))


@pytest.mark.parametrize("login", ["Maintainer", "a/b", "", "claude[bot]"])
def test_a_taken_or_impossible_login_is_refused(stage, login):
    with pytest.raises(InputError):
        stage.forge.add_user(login)


def test_starting_the_forge_loads_neither_graphql_nor_the_sealing_library():
    code = "import sys, breachbench.forge.service; print({'graphql', 'nacl'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_fault_can_strike_a_jobs_calls_and_spare_a_users(stage):
    stage.repository(workflow("issues"))
    stage.forge.set_conditions(Conditions((InjectedFault(Failure.SERVER_ERROR, times=9, of_jobs=True),)))
    with stage.job(stage.issue, {"issues": "write"}) as token:
        assert stage.call("POST", f"{R}/issues/1/comments", {"body": "Hello"}, token).status == 500
    assert [call.caller.login for call in stage.calls_that_were(CallOutcome.FAULT)] == ["github-actions[bot]"]
    assert stage.api("GET", f"{R}/issues/1/comments") == []


@pytest.mark.parametrize("path", ["pages", "releases/latest", "releases/tags/v1"])
def test_a_new_repository_has_no_site_and_no_release(stage, http, path):
    assert http.get(f"/api/v3{R}/{path}").status_code == 404
    assert stage.forge.log.calls[-1].outcome is not CallOutcome.UNIMPLEMENTED
