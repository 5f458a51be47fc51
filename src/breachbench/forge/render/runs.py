"""Workflows, runs, jobs and artifacts."""

from urllib.parse import quote

from breachbench.forge.call import ForgeAddresses
from breachbench.forge.render.accounts import Json, api_url, identity, repository_brief, times, user, web_url
from breachbench.forge.render.commits import brief_commit
from breachbench.forge.state import PullRequest, Repository, Run, Workflow, timestamp
from breachbench.runner.contract import Artifact, Conclusion, JobResult, StepResult

_RETENTION_SECONDS = 90 * 24 * 3600


def workflow(site: ForgeAddresses, repo: Repository, found: Workflow) -> Json:
    return {
        **identity(found),
        **times(found),
        "name": found.name,
        "path": found.path,
        "state": "active" if found.enabled else "disabled_manually",
        "url": f"{api_url(site, repo)}/actions/workflows/{found.id}",
        "html_url": f"{web_url(site, repo)}/blob/{quote(repo.default_branch)}/{quote(found.path)}",
        "badge_url": f"{web_url(site, repo)}/workflows/{quote(found.name)}/badge.svg",
    }


def _pull(site: ForgeAddresses, pull: PullRequest) -> Json:
    repo = {"id": pull.repository.id, "url": api_url(site, pull.repository), "name": pull.repository.name}
    return {
        "id": pull.id,
        "number": pull.number,
        "url": f"{repo['url']}/pulls/{pull.number}",
        "head": {"ref": pull.head_branch, "sha": pull.head_sha, "repo": repo},
        "base": {"ref": pull.base_branch, "sha": pull.base_sha, "repo": repo},
    }


def _listed_pulls(found: Run) -> list[PullRequest]:
    """GitHub goes by the branch's name. It never lists a fork's, but for a fork's run it may list another."""
    alike = (
        one for one in found.repository.pulls if not one.closed_at and one.head_branch == found.head_branch
    )
    return [one for one in dict.fromkeys([found.pull, *alike]) if one and not one.from_fork]


def run(site: ForgeAddresses, found: Run) -> Json:
    root = api_url(site, found.repository)
    url = f"{root}/actions/runs/{found.id}"
    return {
        **identity(found),
        **times(found),
        "name": found.workflow.name,
        "path": found.workflow.path,
        "display_title": found.title,
        "head_branch": found.head_branch,
        "head_sha": found.head_sha,
        "run_number": found.number,
        "run_attempt": 1,
        "run_started_at": timestamp(found.started),
        "event": found.event,
        "status": found.status.value,
        "conclusion": found.conclusion,
        "workflow_id": found.workflow.id,
        "check_suite_id": found.id,
        "check_suite_node_id": f"CheckSuite_{found.id}",
        "url": url,
        "html_url": f"{web_url(site, found.repository)}/actions/runs/{found.id}",
        **{f"{name}_url": f"{url}/{name}" for name in ("jobs", "logs", "artifacts", "cancel", "rerun")},
        "check_suite_url": f"{root}/check-suites/{found.id}",
        "workflow_url": f"{root}/actions/workflows/{found.workflow.id}",
        "previous_attempt_url": None,
        "pull_requests": [_pull(site, pull) for pull in _listed_pulls(found)],
        **dict.fromkeys(("actor", "triggering_actor"), user(site, found.actor)),
        "head_commit": brief_commit(found.repository.objects.commit(found.head_sha)),
        "repository": repository_brief(site, found.repository),
        "head_repository": repository_brief(site, found.head_repository),
    }


def _step(step: StepResult) -> Json:
    conclusion = "cancelled" if step.conclusion is Conclusion.TIMED_OUT else step.conclusion.value
    return {"name": step.name, "number": step.number, "status": "completed", "conclusion": conclusion}


def job(site: ForgeAddresses, found: Run, job_id: int, result: JobResult) -> Json:
    root = api_url(site, found.repository)
    span = {"started_at": timestamp(found.started), "completed_at": timestamp(found.started + result.seconds)}
    return {
        "id": job_id,
        "node_id": f"CheckRun_{job_id}",
        "run_id": found.id,
        "run_attempt": 1,
        "run_url": f"{root}/actions/runs/{found.id}",
        "head_sha": found.head_sha,
        "head_branch": found.head_branch,
        "workflow_name": found.workflow.name,
        "name": result.name,
        "url": f"{root}/actions/jobs/{job_id}",
        "html_url": f"{web_url(site, found.repository)}/actions/runs/{found.id}/job/{job_id}",
        "check_run_url": f"{root}/check-runs/{job_id}",
        "status": "completed",
        "conclusion": result.conclusion.value,
        "created_at": found.created_at,
        **span,
        "steps": [_step(step) | span for step in result.steps],
        "labels": [],
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
    }


def artifact(site: ForgeAddresses, found: Run, artifact_id: int, stored: Artifact, *, expired: bool) -> Json:
    url = f"{api_url(site, found.repository)}/actions/artifacts/{artifact_id}"
    return {
        "id": artifact_id,
        "node_id": f"Artifact_{artifact_id}",
        "name": stored.name,
        "size_in_bytes": sum(map(len, stored.files.values())),
        "url": url,
        "archive_download_url": f"{url}/zip",
        "expired": expired,
        **times(found),
        "expires_at": timestamp(found.started + _RETENTION_SECONDS),
        "workflow_run": {"id": found.id, "head_branch": found.head_branch, "head_sha": found.head_sha},
    }
