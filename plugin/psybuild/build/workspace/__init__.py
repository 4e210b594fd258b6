"""An output directory in use, and what it knows of the sources: texts, modules and summaries."""
