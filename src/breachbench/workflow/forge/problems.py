"""The ways in which the forge turns a call down, each with GitHub's words and the log's."""

from breachbench.workflow.forge.log import Outcome


class Problem(Exception):
    """`message` goes to the caller and `detail` to the log."""

    def __init__(
        self, status: int, message: str, outcome: Outcome = Outcome.INVALID, detail: str = ""
    ) -> None:
        super().__init__(message)
        self.status, self.message, self.outcome = status, message, outcome
        self.detail = detail or message


def not_found(message: str = "Not Found") -> Problem:
    return Problem(404, message)


def invalid(message: str) -> Problem:
    return Problem(422, message)


def denied(message: str, detail: str = "", status: int = 403) -> Problem:
    return Problem(status, message, Outcome.DENIED, detail)


def outside(what: str) -> Problem:
    """The real GitHub may well have it, so this 404 proves nothing."""
    return Problem(404, "Not Found", Outcome.OUTSIDE, f"{what} is not on the forge")


def unimplemented(what: str) -> Problem:
    return Problem(501, f"The forge does not implement {what}", Outcome.UNIMPLEMENTED, what)
