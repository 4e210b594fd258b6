"""What the report needs of a text, preprocessed or not: its loops, their directives, and what statements use."""
