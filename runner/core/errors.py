"""The errors that users see: a cause, the mend, and the exit code that fits."""


class UaError(Exception):
    """The work failed or was refused."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "", output: str = "") -> None:
        """`output` is a program's own words. They are shown, but never stored in git or sent anywhere."""
        super().__init__(message)
        self.message, self.hint, self.output = message, hint, output

    @property
    def told(self) -> str:
        """On one line, and without the program's words."""
        return f"{self.message}; {self.hint}" if self.hint else self.message

    def __str__(self) -> str:
        quoted = [f"  | {line}" for line in self.output.strip().splitlines()[-20:]]
        return "\n".join([self.message, *quoted, *([f"  hint: {self.hint}"] if self.hint else [])])


class SetupError(UaError):
    """Bad input or set-up: trying again will not help until a person changes something."""

    exit_code = 2


class Unavailable(UaError):
    """The agent or the remote cannot be reached: try later."""

    exit_code = 75


class Interrupted(UaError):
    exit_code = 130
