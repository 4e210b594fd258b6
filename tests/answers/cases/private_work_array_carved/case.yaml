# A work array carved from the same pool as the results does not overwrite them.
