"""From hints to changes in PSyclone's tree. Each change is first tried on a copy and shown to the verifier."""
