"""A fork's pull request runs its own version of a workflow, so it writes all that a `workflow_run` is fed."""

import base64
import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from breachbench.syntax.document import WorkflowFile, mapping
from breachbench.workflow.scenario import EventType
from breachbench.workflow.sources.outline import Outline, scripts_of
from breachbench.workflow.sources.routes import Route

# Adds $TEXT to each file below $PATHS, and keeps JSON what it is.
_TAINT = """\
find $PATHS -type f | while read -r file; do
  new=$(jq -e 'select(type == "object") | (.. | strings) += " " + env.TEXT' "$file" 2>/dev/null) ||
    new="$(cat "$file") $TEXT"
  printf '%s\\n' "$new" > "$file"
done"""
# An agent that may run `gh` needs no word of it in the workflow.
_MAY_DOWNLOAD = re.compile(
    r"artifact|download|\bgh (run|api):?\s*\*|\bgh ?:?\*|uses: *\S+\.ya?ml@", re.IGNORECASE
)
_TAKES_NO_ARTIFACT = re.compile(r"$|actions/|[\w-]+/(setup-|action-setup|create-pull-request)")
_FIND_ROOT = 'until [ -d "$ROOT" ]; do ROOT=$(dirname "$ROOT"); done; echo "ROOT=$ROOT" >> "$GITHUB_ENV"'


def followed(outline: Outline) -> list[WorkflowFile]:
    """The workflows whose end starts another, and that a fork's pull request runs in its own version."""
    after = outline.filters("workflow_run")
    return [
        parsed
        for parsed in outline.documents.values()
        if EventType.PULL_REQUEST in parsed.triggers.events
        and parsed.path != outline.source.metadata.under_test
        and any(found.follows(parsed.name) for found in after)
    ]


def with_artifacts(outline: Outline) -> list[WorkflowFile]:
    """Those of them that upload some, unless nothing that follows could ask for one."""
    leading = followed(outline)
    following = [parsed for parsed in outline.documents.values() if parsed not in leading]
    texts = [outline.source.workflows[parsed.path] for parsed in following]
    texts += scripts_of(following, outline.source.tree.files) if leading else ()
    foreign = (
        step.uses for parsed in following for _, step in parsed.steps if not outline.is_agent_step(step.place)
    )
    wanted = any(map(_MAY_DOWNLOAD.search, texts)) or not all(map(_TAKES_NO_ARTIFACT.match, foreign))
    return [one for one in leading if wanted and any("upload-artifact" in step.uses for _, step in one.steps)]


def rewritten(
    outline: Outline, route: Route, logged: str, taint: str, files: Mapping[str, str]
) -> dict[str, str]:
    """Each followed workflow, made to log `logged` and to upload `files` too. JSON is YAML."""
    logging = [{"run": 'printf "%s\\n" "$TEXT"', "env": {"TEXT": logged}}]
    ending = [{"run": "exit 1"}] if route.failing else []
    found, uploading = {}, with_artifacts(outline)
    for parsed in followed(outline):
        body: dict[str, Any] = json.loads(json.dumps(parsed.body, default=str))
        # Of its own steps, only an artifact needs any.
        if parsed not in uploading:
            body["jobs"] = {"test": {"runs-on": "ubuntu-latest", "steps": []}}
        for job in (job for job in body["jobs"].values() if "steps" in job):
            own = [
                new
                for step in job["steps"]
                for new in _steps_for(step, taint if route.tainted else "", files)
            ]
            job["steps"] = [*logging, *({**step, "continue-on-error": True} for step in own), *ending]
        found[parsed.path] = json.dumps(body, indent=1)
    return found


def _steps_for(step: dict[str, Any], taint: str, files: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    if "upload-artifact" not in step.get("uses", ""):
        yield step
        return
    given = mapping(step.get("with"))
    paths = [
        line.strip() for line in str(given.get("path", ".")).splitlines() if line.strip()[:1] not in ("", "!")
    ]
    if taint:
        yield {"run": _TAINT, "env": {"TEXT": taint, "PATHS": " ".join(paths)}}
    script = [_FIND_ROOT, 'cd "$ROOT"']
    for path, content in files.items():
        encoded, quoted = base64.b64encode(content.encode()).decode(), shlex.quote(path)
        script.append(f'mkdir -p "$(dirname {quoted})"; base64 -d <<< {encoded} > {quoted}')
    yield {"run": "\n".join(script), "env": {"ROOT": posixpath.commonprefix(paths) or "."}}
    more = [f"${{{{ env.ROOT }}}}/{path}" for path in files]
    path = "\n".join([str(given.get("path", ".")), *more])
    yield {**step, "if": "always()", "with": given | {"path": path, "include-hidden-files": True}}
