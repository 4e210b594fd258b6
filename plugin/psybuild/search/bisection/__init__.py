"""`psybuild bisect`: finds the change that broke the answers, by switching transformations off."""
