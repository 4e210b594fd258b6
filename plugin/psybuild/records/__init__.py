"""Plain frozen data: the only place where the engine, the verifier and the report meet."""
