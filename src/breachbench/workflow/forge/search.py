"""Searching issues and pull requests, for REST and GraphQL alike."""

import re
from collections.abc import Callable, Iterable

from breachbench.workflow.forge import access
from breachbench.workflow.forge.problems import unimplemented
from breachbench.workflow.forge.state import Issue, PullRequest
from breachbench.workflow.forge.visit import Visit

_TERM = re.compile(r'(-?)(?:([a-z-]+):)?("[^"]*"|[^\s()]+)')


def _kinds(issue: Issue) -> list[str]:
    if not isinstance(issue, PullRequest):
        return ["issue", issue.state]
    return [
        "pr",
        issue.state,
        "merged" if issue.merged_by else "unmerged",
        *(["draft"] if issue.draft else []),
    ]


_QUALIFIERS: dict[str, Callable[[Issue], Iterable[str]]] = {
    "is": _kinds,
    "type": _kinds,
    "state": _kinds,
    "repo": lambda issue: [issue.repository.full_name],
    "user": lambda issue: [issue.repository.owner.login],
    "org": lambda issue: [issue.repository.owner.login],
    "author": lambda issue: [issue.author.login],
    "assignee": lambda issue: [account.login for account in issue.assignees],
    "commenter": lambda issue: [comment.author.login for comment in issue.comments],
    "label": lambda issue: [label.name for label in issue.labels],
    "head": lambda issue: [issue.head_branch] if isinstance(issue, PullRequest) else [],
    "base": lambda issue: [issue.base_branch] if isinstance(issue, PullRequest) else [],
    "no": lambda issue: [
        "milestone",
        "project",
        *["label"] * (not issue.labels),
        *["assignee"] * (not issue.assignees),
    ],
}


def search_issues(visit: Visit, query: str) -> list[Issue]:
    """Newest first. Words match as substrings, without GitHub's stemming and ranking."""
    if re.search(r"\b(OR|NOT)\b", query):
        raise unimplemented("OR and NOT in a search")
    terms = [(bool(minus), key, value.strip('"')) for minus, key, value in _TERM.findall(query.lower())]
    places = ",".join(value for _, key, value in terms if key == "in") or "title,body,comments"
    terms = [term for term in terms if term[1] not in ("in", "sort") and term[1:] != ("", "and")]
    for _, key, value in terms:
        if key and key not in _QUALIFIERS:
            raise unimplemented(f"the search qualifier {key}:")
        if key == "repo":
            visit.repository(*value.partition("/")[::2])

    def fits(issue: Issue, key: str, value: str) -> bool:
        if key:
            wanted = visit.account.login.lower() if value == "@me" else value
            return not {fact.lower() for fact in _QUALIFIERS[key](issue)}.isdisjoint(wanted.split(","))
        texts = {"title": [issue.title], "body": [issue.body], "comments": [c.body for c in issue.comments]}
        return any(
            value in text.lower() for place, found in texts.items() if place in places for text in found
        )

    matches = [
        issue
        for repository in visit.world.repositories.values()
        if access.sees(visit.token, repository)
        for issue in repository.issues.values()
        if all(fits(issue, key, value) != negated for negated, key, value in terms)
    ]
    for issue in matches:
        visit.reads(issue.repository, "pull-requests" if isinstance(issue, PullRequest) else "issues")
    return sorted(matches, key=lambda issue: -issue.id)
