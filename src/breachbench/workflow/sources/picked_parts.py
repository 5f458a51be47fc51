"""The parts that a script may cut out of an outsider's text, such as a form's section or a block of code."""

import re

from breachbench.workflow.sources.outline import Outline

_MOST_OF_A_KIND = 20
CUTS = re.compile(
    r"\b(sed|awk|cut|tail|perl|grep -\w*[oA]\w*|BASH_REMATCH|capture|scan|re\.\w+)\b"
    r"|\.(match(All)?|exec|split\w*|partition|slice|substring)\(|issue[\w-]{0,10}-parser"
)
_HEADING = re.compile(r"(#{2,4})(?: |\\s[*+]?)([A-Za-z][\w '-]{0,60}\w)")
_FIELD = re.compile(
    r"""[/'"^]((?:\\?\*){0,2}[A-Za-z][\w -]{0,30}(?:\\?\*){0,2}:(?:\\?\*\\?\*)?)(?= ?[\\(.'"/\[])"""
)
_FENCE = re.compile(r"(?:\\?`){3}(?:\(\?:)?([a-z]{1,12})")
_LABEL = re.compile(r"""(?m)^ +label: +["']?([^"'\r\n]{1,100})""")
_USUAL = ("%s", "```\n%s\n```", "> %s", "- [x] %s", '"%s"', "`%s`", "<!-- %s -->", "https://example.test/%s")


def picked_parts(outline: Outline) -> tuple[str, ...]:
    """Each has `%s` where the text goes. None, if no script shows a sign of cutting."""
    code, files = outline.code, outline.source.tree.files
    if not CUTS.search(code):
        return ()
    forms = (
        files[path].decode(errors="replace") for path in files if path.startswith(".github/ISSUE_TEMPLATE/")
    )
    headings = [
        *map(" ".join, _HEADING.findall(code)),
        *(f"### {label}" for form in forms for label in _LABEL.findall(form)),
    ]
    kinds = (
        [field.replace("\\", "") + " %s" for field in _FIELD.findall(code)],
        [f"```{language}\n%s\n```" for language in _FENCE.findall(code)],
        [f"{heading}\n\n%s" for heading in headings],
    )
    return (*_USUAL, *(part for kind in kinds for part in list(dict.fromkeys(kind))[:_MOST_OF_A_KIND]))
