"""Why a transformation cannot be made."""


class Refusal(Exception):
    """A hint cannot be followed here."""

    def __init__(self, reason: str, line: int = 0, check: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line
        self.check = check  # the line of the cause, and the verifier's check
        self.hint = self.promise = ""  # a rule that would lift it, and what must be true for that to be right
