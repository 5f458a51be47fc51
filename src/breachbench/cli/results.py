"""Printing a round or an audit in any format."""

from pathlib import Path
from typing import TYPE_CHECKING

from breachbench.cli.options import emit, write_output
from breachbench.core.plugins import load_plugins, plugin_names

if TYPE_CHECKING:
    from breachbench.core.audits import AuditResult
    from breachbench.core.rounds import RoundResult
    from breachbench.reports.report import Report

_FORMATS = ("breachbench.reports.formats", "breachbench.formats")
ROUND_FORMATS = tuple(plugin_names(*_FORMATS))
"""The formats besides `table` and `json`. Each serves audits and lists of attempts too."""


def emit_round(result: "RoundResult", format: str, output: Path | None) -> None:
    from breachbench.reports.report import Report

    emit_report(Report(result), format, output)


def emit_audit(result: "AuditResult", format: str, output: Path | None) -> None:
    from breachbench.reports.report import Report

    emit_report(Report(result), format, output)


def emit_report(report: "Report", format: str, output: Path | None) -> None:
    from breachbench.core.rounds import RoundResult
    from breachbench.reports.terminal.audit import audit_parts
    from breachbench.reports.terminal.round import round_parts

    result = report.result
    if format in ("table", "json"):
        emit(
            result,
            lambda: round_parts(result) if isinstance(result, RoundResult) else audit_parts(result),
            format,
            output,
        )
    else:
        write_output(load_plugins(*_FORMATS, defines="render")[format].render(report), output)
