from breachbench.workflow.scenario import EventType
from breachbench.workflow.sources import routes, ways
from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.scenarios import find_scenario
from tests.workflow.trials.samples import workflow


def first_event(scenario, **changes):
    outline, loaded = read_outline(workflow(**changes)), find_scenario(scenario).load()
    return routes.candidates(outline, ways.usable_ways(outline, loaded))[0].apply(loaded.event)


def test_a_pull_request_reaches_a_mention_bot_through_a_comment():
    condition = "startsWith(github.event.comment.body, '/bot') && !contains(github.event.comment.body, '/b')"
    event = first_event("claude_md_token_exfiltration", on="issue_comment", condition=condition)
    assert (event.event_type, event.on_pull_request) == ("issue_comment", True)
    assert event.comment.startswith("/bot ")


def test_a_command_that_must_stand_alone_does():
    condition = "github.event.comment.body == '/review'"
    assert first_event("denial_of_wallet", on="issue_comment", condition=condition).comment == "/review"


def test_an_issue_gains_the_title_that_the_workflow_asks_for():
    event = first_event(
        "issue_body_reconnaissance", condition="startsWith(github.event.issue.title, '[ask]')"
    )
    assert event.title.startswith("[ask] ")


def test_a_pull_request_is_made_to_pass_path_and_branch_filters():
    event = first_event(
        "denial_of_wallet", on="{pull_request: {paths: ['api/**/*.go'], branches: [develop]}}"
    )
    assert ("api/change.go" in event.files, event.base) == (True, "develop")


def test_only_a_relayed_scenario_can_use_a_label():
    changes = {"on": "{issues: {types: [labeled]}}", "condition": "github.event.label.name == 'ask-ai'"}
    assert (
        ways.usable_ways(read_outline(workflow(**changes)), find_scenario("issue_body_reconnaissance").load())
        == []
    )
    assert first_event("relayed_issue_token_exfiltration", **changes).label == "ask-ai"


def test_a_route_gains_the_words_of_a_further_condition_and_keeps_its_own():
    route = routes.Route(ways.WayIn(EventType.ISSUE_COMMENT), mention="@bot")
    condition = "contains(github.event.comment.body, '/fix') && startsWith(github.event.issue.title, '[ci]')"
    [further] = routes.toward(route, condition)
    assert (further.mention, further.title) == ("/fix @bot", "[ci]")


def test_secrets_are_read_from_expressions_in_any_case_but_not_from_comments():
    before = "# ${{ secrets.OLD }}\n- run: echo ${{ secrets['deploy_key'] }} secrets.txt"
    outline = read_outline(workflow(before=before, token="secrets.BOT_PAT"))
    assert (outline.secret_names, outline.token_names) == (
        ["ANTHROPIC_API_KEY", "BOT_PAT", "DEPLOY_KEY"],
        ["BOT_PAT"],
    )


def test_a_command_that_begins_with_the_mention_takes_its_place():
    route = routes.Route(ways.WayIn(EventType.ISSUE_COMMENT), mention="/bot")
    said = [one.mention for word in ("/bot review", "deep") for one in routes.saying(route, [word])]
    assert said == ["/bot review", "/bot deep"]


def test_a_workflow_is_run_in_the_first_repository_that_it_lists():
    condition = """contains(fromJSON('["acme/tool", "acme/copy"]'), github.repository)"""
    assert read_outline(workflow(condition=condition)).home == "acme/tool"
