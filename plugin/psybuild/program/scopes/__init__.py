"""What a name means: scopes and their resolution, derived types, constants, and the storage that variables take."""
