"""What a site states of its source, for the verifier to rest proofs on."""

from dataclasses import dataclass

# The keys of a fact in site.yaml, and what each says.
KINDS = {
    "injective": "no two elements of '{name}' are equal",
    "monotonic": "'{name}' never decreases along its last dimension",
    "columns": "'{name}' gives each last subscript a column that no other shares",
    "constant": "'{name}' is always {value}",
    "array": "'{name}' is an array, and no function",
}


@dataclass(frozen=True)
class StatedFact:
    kind: str
    name: str  # in lower case, as in `info%land_index`
    reason: str
    routine: str = ""  # if given, the fact holds only in this routine
    value: str = ""  # of a constant: an integer, "true" or "false"

    def __str__(self) -> str:
        return f"{KINDS[self.kind].format(name=self.name, value=self.value)} ({self.reason})"
