"""The policy for threads: which loops get OpenMP, and with which clauses. It proposes, and the verifier decides."""
