"""One module a format, named as `--format` names it. Each defines `render(report: Report) -> str`."""
