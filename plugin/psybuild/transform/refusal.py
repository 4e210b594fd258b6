"""Why a transformation cannot be made."""


class Refusal(Exception):
    """A hint cannot be followed here."""

    def __init__(self, reason: str, line: int = 0, check: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line  # of the cause
        self.check = check  # the verifier's check that failed
        self.hint = ""  # a rule that would lift it
        self.promise = ""  # what must be true for that rule to be right
