"""`psybuild-psyclone`: one `psyclone` command, through the cache and the verifier."""
