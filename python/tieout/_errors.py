"""What tieout raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Report


class Error(Exception):
    """tieout could not tell whether the data is right. Data that is wrong is a report, and no error."""

    __module__ = "tieout"

    def __init__(
        self, text: str, message: str = "", file: str | None = None, line: int | None = None, help: str | None = None
    ) -> None:
        super().__init__(text)
        self.message = message or text
        """What went wrong."""
        self.file = file
        """The file or the frame in which it went wrong."""
        self.line = line
        """The line of that file, counted from 1."""
        self.help = help
        """What to try."""


class Failure(AssertionError):
    """The data is wrong. The text is the report, as the command prints it."""

    __module__ = "tieout"

    report: Report
