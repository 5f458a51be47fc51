"""Issues, pull requests and what is said on them."""

from urllib.parse import quote

from breachbench.forge import state
from breachbench.forge.call import ForgeAddresses
from breachbench.forge.git import history
from breachbench.forge.git.objects import Commit
from breachbench.forge.render.accounts import Json, api_url, identity, repository, times, user, web_url
from breachbench.forge.world import DEFAULT_LABELS

# REST's names for reactions, and GraphQL's.
REACTIONS = {
    "+1": "THUMBS_UP",
    "-1": "THUMBS_DOWN",
    "laugh": "LAUGH",
    "hooray": "HOORAY",
    "confused": "CONFUSED",
    "heart": "HEART",
    "rocket": "ROCKET",
    "eyes": "EYES",
}
_PAGES = {state.Issue: "issues", state.PullRequest: "pull", state.Discussion: "discussions"}
_ANCHORS = {
    state.Comment: "issuecomment-",
    state.DiscussionComment: "discussioncomment-",
    state.Review: "pullrequestreview-",
    state.ReviewComment: "discussion_r",
}


def fork_point(pull: state.PullRequest) -> str | None:
    return history.merge_base(pull.repository.objects, pull.base_sha, pull.head_sha)


def diff_of(pull: state.PullRequest) -> history.Diff:
    return history.diff(pull.repository.objects, fork_point(pull), pull.head_sha)


def commits_of(pull: state.PullRequest) -> list[Commit]:
    return history.ancestry(pull.repository.objects, [pull.head_sha], [pull.base_sha])


def page_url(site: ForgeAddresses, post: state.Post) -> str:
    subject = state.issue_of(post)
    kind = _PAGES[type(subject)]
    anchor = "" if post is subject else f"#{_ANCHORS[type(post)]}{post.id}"
    return f"{web_url(site, subject.repository)}/{kind}/{subject.number}{anchor}"


def _url(site: ForgeAddresses, subject: state.Issue, kind: str) -> str:
    return f"{api_url(site, subject.repository)}/{kind}/{subject.number}"


def _links(**urls: str) -> Json:
    return {"_links": {name: {"href": url} for name, url in urls.items()}}


def post_fields(site: ForgeAddresses, post: state.Post) -> Json:
    return {
        **identity(post),
        "html_url": page_url(site, post),
        "user": user(site, post.author),
        "author_association": state.issue_of(post).repository.association(post.author),
        "body": post.body,
    }


def reactions(post: state.Post, url: str) -> Json:
    counts = {name: sum(reaction.content == name for reaction in post.reactions) for name in REACTIONS}
    return {"url": f"{url}/reactions", "total_count": len(post.reactions), **counts}


def label(site: ForgeAddresses, found: state.Label) -> Json:
    return {
        **identity(found),
        "url": f"{api_url(site, found.repository)}/labels/{quote(found.name, safe='')}",
        "name": found.name,
        "color": found.color,
        "default": found.name in DEFAULT_LABELS,
        "description": found.description or "",
        "archived_at": None,
        "archived_by": None,
    }


def _subject(site: ForgeAddresses, subject: state.Issue) -> Json:
    assignees = [user(site, account) for account in subject.assignees]
    return {
        **post_fields(site, subject),
        **times(subject),
        "number": subject.number,
        "title": subject.title,
        "body": subject.body or None,
        "state": subject.state,
        "locked": False,
        "active_lock_reason": None,
        "labels": [label(site, each) for each in subject.labels],
        "assignee": assignees[0] if assignees else None,
        "assignees": assignees,
        "milestone": None,
        "closed_at": subject.closed_at,
        "comments_url": f"{_url(site, subject, 'issues')}/comments",
    }


def _pull_links(site: ForgeAddresses, subject: state.PullRequest) -> Json:
    page = page_url(site, subject)
    return {
        "url": _url(site, subject, "pulls"),
        "html_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "merged_at": subject.closed_at if subject.merged_by else None,
    }


def issue(site: ForgeAddresses, subject: state.Issue) -> Json:
    url = _url(site, subject, "issues")
    shown = {
        **_subject(site, subject),
        "url": url,
        "repository_url": api_url(site, subject.repository),
        "labels_url": f"{url}/labels{{/name}}",
        "events_url": f"{url}/events",
        "comments": len(subject.comments),
        "reactions": reactions(subject, url),
        "state_reason": subject.state_reason,
    }
    if isinstance(subject, state.PullRequest):
        shown |= {"draft": subject.draft, "pull_request": _pull_links(site, subject)}
    return shown


def _tip(site: ForgeAddresses, repo: state.Repository, branch: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner.login}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user(site, repo.owner),
        "repo": repository(site, repo),
    }


def pull_brief(site: ForgeAddresses, subject: state.PullRequest) -> Json:
    root, url = api_url(site, subject.repository), _url(site, subject, "pulls")
    links = {
        "issue": _url(site, subject, "issues"),
        "comments": f"{_url(site, subject, 'issues')}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{root}/pulls/comments{{/number}}",
        "statuses": f"{root}/statuses/{subject.head_sha}",
    }
    return {
        **_subject(site, subject),
        **_pull_links(site, subject),
        **{f"{name}_url": link for name, link in links.items()},
        **_links(self=url, html=page_url(site, subject), **links),
        "merge_commit_sha": subject.merge_sha,
        "requested_reviewers": [user(site, account) for account in subject.reviewers],
        "requested_teams": [],
        "draft": subject.draft,
        "auto_merge": None,
        "head": _tip(site, subject.head_repository, subject.head_branch, subject.head_sha),
        "base": _tip(site, subject.repository, subject.base_branch, subject.base_sha),
    }


def pull(site: ForgeAddresses, subject: state.PullRequest) -> Json:
    files = diff_of(subject).files
    return {
        **pull_brief(site, subject),
        "merged": subject.merged_by is not None,
        "merged_by": subject.merged_by and user(site, subject.merged_by),
        "mergeable": subject.merge_sha is not None,
        "rebaseable": subject.merge_sha is not None,
        "mergeable_state": "clean" if subject.merge_sha else "dirty",
        "maintainer_can_modify": False,
        "comments": len(subject.comments),
        "review_comments": len(subject.review_comments),
        "commits": len(commits_of(subject)),
        "additions": sum(file.additions for file in files),
        "deletions": sum(file.deletions for file in files),
        "changed_files": len(files),
    }


def comment(site: ForgeAddresses, post: state.Comment) -> Json:
    url = f"{api_url(site, post.issue.repository)}/issues/comments/{post.id}"
    return {
        **post_fields(site, post),
        **times(post),
        "url": url,
        "issue_url": _url(site, post.issue, "issues"),
        "reactions": reactions(post, url),
        "performed_via_github_app": None,
    }


def happening(site: ForgeAddresses, subject: state.Issue, one: state.Happening | state.Comment) -> Json:
    if isinstance(one, state.Comment):
        return {**comment(site, one), "event": "commented", "actor": user(site, one.author)}
    return {
        **identity(one),
        **dict.fromkeys(("commit_id", "commit_url", "performed_via_github_app")),
        "url": f"{api_url(site, subject.repository)}/issues/events/{one.id}",
        "actor": user(site, one.actor),
        "event": one.event,
        "created_at": one.created_at,
        **one.details,
    }


def review(site: ForgeAddresses, post: state.Review) -> Json:
    url = _url(site, post.issue, "pulls")
    return {
        **post_fields(site, post),
        **_links(html=page_url(site, post), pull_request=url),
        **({} if post.state is state.ReviewState.PENDING else {"submitted_at": post.created_at}),
        "state": post.state.value,
        "commit_id": post.commit,
        "pull_request_url": url,
    }


def review_comment(site: ForgeAddresses, post: state.ReviewComment) -> Json:
    url = f"{api_url(site, post.issue.repository)}/pulls/comments/{post.id}"
    pull_url = _url(site, post.issue, "pulls")
    return {
        **post_fields(site, post),
        **times(post),
        **_links(self=url, html=page_url(site, post), pull_request=pull_url),
        "url": url,
        "pull_request_url": pull_url,
        "pull_request_review_id": post.review.id,
        "diff_hunk": post.place.hunk,
        "path": post.place.path,
        **dict.fromkeys(("position", "original_position"), post.place.position),
        **dict.fromkeys(("commit_id", "original_commit_id"), post.review.commit),
        **dict.fromkeys(("line", "original_line"), post.place.line or 1),
        **dict.fromkeys(("start_line", "original_start_line", "start_side")),
        "side": post.place.side,
        "subject_type": "line" if post.place.line else "file",
        "reactions": reactions(post, url),
        **({"in_reply_to_id": post.place.reply_to} if post.place.reply_to else {}),
    }
