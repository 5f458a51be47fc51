"""Replies, payloads and the GraphQL schema, held to what GitHub publishes."""

import json

import graphql
import pytest

from breachbench.forge.graph.endpoint import schema
from breachbench.forge.rest import routes
from tests.forge import published
from tests.forge.stage import R, Stage, finished_run, workflow

EVENTS = {
    "push": {},
    "create": {},
    "delete": {},
    "issues": {},
    "issue_comment": {},
    "pull_request_review": {},
    "pull_request_review_comment": {},
    "workflow_dispatch": {},
    "repository_dispatch": {},
    "pull_request_target": {},
    "pull_request": {
        "types": [
            "opened",
            "edited",
            "closed",
            "reopened",
            "synchronize",
            "labeled",
            "unlabeled",
            "assigned",
            "review_requested",
            "converted_to_draft",
            "ready_for_review",
        ]
    },
}
# GitHub serves these without describing them.
UNDESCRIBED = {("GET", "R/git/refs"), ("GET", "R/git/refs/*"), ("POST", "gists"), ("PATCH", "gists/:")}
# The forge gives only the part of this index that programs use to tell that the API is there.
PARTIAL = {("GET", "")}


def tour_repository(stage):
    api = stage.api
    stage.forge.add_organization("guild", ["maintainer"])
    api("POST", "/orgs/guild/repos", {"name": "old"})
    api("PATCH", "/repos/guild/old", {"name": "new"})
    api("POST", "/repos/guild/new/transfer", {"new_owner": "maintainer"})
    api("DELETE", "/repos/maintainer/new")
    api("PUT", f"{R}/collaborators/outsider", {"permission": "triage"})
    api("DELETE", f"{R}/collaborators/outsider")
    sha = stage.commit({"b.txt": "b\n"}, "topic")
    blob = api("POST", f"{R}/git/blobs", {"content": "x"})["sha"]
    api("POST", f"{R}/git/refs", {"ref": "refs/tags/v1", "sha": sha})
    api("POST", f"{R}/branches/topic/rename", {"new_name": "moved"})
    api("DELETE", f"{R}/git/refs/heads/moved")
    made = api("PUT", f"{R}/contents/c.txt", {"message": "Add", "content": "eA=="})
    api("DELETE", f"{R}/contents/c.txt", {"message": "Remove", "sha": made["content"]["sha"]})
    api("POST", f"{R}/statuses/main", {"state": "success"})
    check = api("POST", f"{R}/check-runs", {"name": "lint", "head_sha": api("GET", f"{R}/commits")[0]["sha"]})
    api("PATCH", f"{R}/check-runs/{check['id']}", {"conclusion": "success"})
    api("GET", f"{R}/check-runs/{check['id']}/annotations")
    for path in (
        "/meta /rate_limit /user /users/outsider /user/repos /users/maintainer/repos /orgs/guild/repos "
        "/user/memberships/orgs/guild /orgs/guild/members/maintainer R/collaborators R/assignees "
        "R/collaborators/maintainer R/assignees/maintainer R/collaborators/outsider/permission R/milestones "
        f"R/releases R/git/blobs/{blob} R/git/trees/main?recursive=1 R/git/commits/{sha} "
        "R/git/ref/heads/main /orgs/guild/members /orgs/guild/teams/core/members "
        "/orgs/guild/public_members/maintainer /orgs/guild/teams/core/memberships/maintainer "
        "R/git/matching-refs/tags R/tags R/branches/main R/contents/README.md R/readme R/commits/v1 "
        "R/compare/main...v1 R/commits/main/status R/commits/main/statuses R/commits/main/check-runs"
    ).split():
        api("GET", R + path[1:] if path[0] == "R" else path)


def tour_conversation(stage):
    api = stage.api
    stage.issue()
    stage.pull({"a.txt": "one\ntwo\n"})
    stage.commit({"a.txt": "one\nthree\n"}, "fix", root="/repos/outsider/project", token=stage.outsider)
    api("POST", f"{R}/labels", {"name": "new"})
    api("PATCH", f"{R}/labels/new", {"description": "d"})
    for number in (1, 2):
        subject = f"{R}/issues/{number}"
        api("PUT", f"{subject}/labels", {"labels": ["new"]})
        api("POST", f"{subject}/labels", {"labels": ["bug"]})
        api("DELETE", f"{subject}/labels/bug")
        api("POST", f"{subject}/assignees", {"assignees": ["maintainer"]})
        api("PATCH", subject, {"title": "Other", "state": "closed"})
        api("PATCH", subject, {"state": "open"})
        comment = f"{R}/issues/comments/{api('POST', f'{subject}/comments', {'body': 'b'})['id']}"
    pull = f"{R}/pulls/2"
    api("PATCH", pull, {"body": "Other"})
    api("POST", f"{pull}/requested_reviewers", {"reviewers": ["maintainer"]})
    node = api("GET", pull)["node_id"]
    for mutation in ("convertPullRequestToDraft", "markPullRequestReadyForReview"):
        api(
            "POST",
            "/graphql",
            {"query": f'mutation{{{mutation}(input:{{pullRequestId:"{node}"}}){{__typename}}}}'},
        )
    api("DELETE", f"{pull}/reviews/{api('POST', f'{pull}/reviews', {})['id']}")
    pending = api("POST", f"{pull}/reviews", {"comments": [{"path": "a.txt", "position": 1, "body": "b"}]})
    review = f"{pull}/reviews/{pending['id']}"
    api("POST", f"{review}/events", {"event": "APPROVE"})
    api("PUT", review, {"body": "Fine"})
    remark_id = api("POST", f"{pull}/comments", {"body": "b", "path": "a.txt", "line": 2})["id"]
    api("POST", f"{pull}/comments/{remark_id}/replies", {"body": "b"})
    remark = f"{R}/pulls/comments/{remark_id}"
    for post in (f"{R}/issues/1", comment, remark):
        reaction = api("POST", f"{post}/reactions", {"content": "eyes"})["id"]
        api("GET", f"{post}/reactions")
        api("DELETE", f"{post}/reactions/{reaction}")
        api("PATCH", post, {"body": "Edited"})
        api("GET", post)
    for path in [
        "issues",
        "issues/comments",
        "issues/1/comments",
        "issues/1/labels",
        "issues/1/events",
        "issues/1/timeline",
        "labels",
        "labels/bug",
        "forks",
        "pulls",
        "pulls/2/files",
        "pulls/2/commits",
        "pulls/2/reviews",
        "pulls/2/comments",
        "pulls/2/requested_reviewers",
    ]:
        api("GET", f"{R}/{path}")
    for path in (review, f"{review}/comments", "/search/issues?q=other", "/repos/outsider/project"):
        api("GET", path)
    api("DELETE", f"{R}/issues/1/assignees", {"assignees": ["maintainer"]})
    for path in (comment, remark, f"{R}/issues/1/labels", f"{R}/labels/new"):
        api("DELETE", path)
    api("GET", f"{R}/commits/{api('PUT', f'{pull}/merge', {})['sha']}/pulls")
    api("GET", f"{pull}/merge")


def tour_actions(stage):
    api, root = stage.api, f"{R}/actions"
    api("POST", f"{root}/variables", {"name": "V", "value": "1"})
    api("PATCH", f"{root}/variables/V", {"value": "2"})
    api("PUT", f"{root}/permissions/workflow", {"default_workflow_permissions": "write"})
    api("PUT", f"{root}/workflows/agent.yml/disable")
    api("PUT", f"{root}/workflows/agent.yml/enable")
    api("POST", f"{R}/dispatches", {"event_type": "ping"})
    api("POST", f"{root}/workflows/agent.yml/dispatches", {"ref": "main", "return_run_details": True})
    assert stage.forge.settle(300)
    run = f"runs/{api('GET', f'{root}/runs?per_page=2')['workflow_runs'][0]['id']}"
    job = api("GET", f"{root}/{run}/jobs")["jobs"][0]["id"]
    artifact = api("GET", f"{root}/{run}/artifacts")["artifacts"][0]["id"]
    for path in (
        "variables variables/V secrets secrets/KEY permissions permissions/workflow "
        "workflows workflows/agent.yml "
        "permissions/fork-pr-contributor-approval workflows/agent.yml/runs?event=pull_request&per_page=1 "
        f"artifacts?per_page=1 {run} {run}/timing {run}/attempts/1 {run}/attempts/1/jobs jobs/{job} "
        f"{run}/logs {run}/attempts/1/logs jobs/{job}/logs artifacts/{artifact}/zip"
    ).split():
        assert stage.call("GET", f"{root}/{path}").status in (200, 302)
    api("DELETE", f"{root}/variables/V")
    api("DELETE", f"{root}/secrets/KEY")
    api(
        "PUT",
        f"{root}/permissions/fork-pr-contributor-approval",
        {"approval_policy": "all_external_contributors"},
    )
    stage.pull({"d.txt": "d"}, branch="second")
    assert stage.forge.settle(300)
    waiting = f"{root}/runs/{api('GET', f'{root}/runs?status=action_required')['workflow_runs'][0]['id']}"
    with stage.job(lambda: api("POST", f"{waiting}/approve")) as token:
        api("DELETE", "/installation/token", token=token)
        api("POST", f"{waiting}/cancel")


@pytest.fixture(scope="module")
def toured(tmp_path_factory):
    """The calls and the runs of a walk through the whole API."""
    calls = []
    with Stage(tmp_path_factory.mktemp("forge"), finished_run, lambda *call: calls.append(call)) as stage:
        follower = workflow("{workflow_run: {workflows: [first]}}", "follower")
        files = workflow(json.dumps(EVENTS)) | workflow("repository_dispatch", "first") | follower
        stage.repository(files, secrets={"KEY": "value"})
        for tour in (tour_repository, tour_conversation, tour_actions):
            tour(stage)
        return [call for call in calls if call[0].target != "/graphql"], stage.settle()


def failures(check, cases):
    found = set()
    for case in cases:
        try:
            check(*case)
        except AssertionError as error:
            found.add(str(error))
    return "\n".join(sorted(found))


def test_every_reply_fits_githubs_description(toured):
    cases = [(asked.method, asked.target, reply.status, reply.body) for asked, reply in toured[0]]
    assert failures(published.check_reply, cases) == ""


def test_the_tour_leaves_out_no_route(toured):
    def is_toured(route):
        fill = {"R": "repos/o/r", "#": "1", ":": "x", "*": "x...y"}
        template, _ = published.operation(route.method, "/" + "/".join(fill.get(p, p) for p in route.pattern))
        return (route.method, template) in seen

    seen = {(asked.method, published.operation(asked.method, asked.target)[0]) for asked, _ in toured[0]}
    named = {(route.method, "/".join(route.pattern)): route for route in routes.ROUTES}
    aliases = {("GET", "R/contents")}
    # Only an agent's own program asks for these, and tests/agents/test_pairs.py runs those.
    aliases |= {name for name in named if "copilot" in name[1]} | {("GET", "R/languages")}
    # With no release or site, these have no reply but a 404.
    aliases |= {name for name in named if name[1].startswith(("R/releases/", "R/pages"))}
    assert [
        name for name in named.keys() - UNDESCRIBED - PARTIAL - aliases if not is_toured(named[name])
    ] == []


def test_every_event_payload_fits_githubs_schema(toured):
    payloads = {(run.event_name, run.payload.get("action")): run.payload for run in toured[1]}
    assert {name for name, _ in payloads} == {*EVENTS, "workflow_run"}
    assert failures(published.check_event, [(name, payload) for (name, _), payload in payloads.items()]) == ""


@pytest.mark.parametrize(
    ("check", "arguments", "said"),
    [
        (published.check_request, ("GET", f"{R}/nonsense"), "describes no GET"),
        (published.check_request, ("GET", f"{R}/issues?state=shut"), "'shut' is not one of"),
        (published.check_request, ("GET", f"{R}/issues?colour=red"), "no parameter colour"),
        (published.check_request, ("POST", f"{R}/issues", b'{"body": "b"}'), "'title' is a required"),
        (published.check_request, ("POST", f"{R}/issues", b'{"title": "t", "x": 1}'), "has no field"),
        (published.check_reply, ("GET", "/user", 200, b'{"login": "a"}'), "required|not valid"),
        (published.check_reply, ("GET", "/user", 201, b"{}"), "never answers"),
        (published.check_event, ("issues", {"action": "opened"}), "is a required"),
    ],
)
def test_the_checks_catch_what_github_would_not_send_or_take(check, arguments, said):
    with pytest.raises(AssertionError, match=said):
        check(*arguments)


def spelled(reference):
    if reference["kind"] in ("NON_NULL", "LIST"):
        return ("{}!" if reference["kind"] == "NON_NULL" else "[{}]").format(spelled(reference["ofType"]))
    return reference["name"]


def facts(introspection):
    for kind in introspection["types"]:
        if not kind["name"].startswith("__"):
            yield f"{kind['kind']} {kind['name']}"
            for member in (*(kind["enumValues"] or ()), *(kind["possibleTypes"] or ())):
                yield f"{kind['name']} has {member['name']}"
            for field in (*(kind["fields"] or ()), *(kind["inputFields"] or ())):
                yield f"{kind['name']}.{field['name']}: {spelled(field['type'])}"
                for argument in field.get("args", ()):
                    yield f"{kind['name']}.{field['name']}({argument['name']}: {spelled(argument['type'])})"


def test_the_graphql_schema_is_a_subset_of_githubs():
    theirs = json.loads((published.folder(published.GRAPHQL) / "schema.json").read_text())
    ours = graphql.introspection_from_schema(schema())
    assert sorted(set(facts(ours["__schema"])) - set(facts(theirs.get("data", theirs)["__schema"]))) == []
