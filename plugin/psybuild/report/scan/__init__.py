"""The loops of any source, preprocessed or not, with their directives and their arrays. Nothing here fails."""
