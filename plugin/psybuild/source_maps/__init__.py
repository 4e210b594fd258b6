"""Following a line from the user's file, through preprocessing, to the generated Fortran.

`located_lines` reads the preprocessor's line markers into `records.origins.Origins`. `engine/line_map/`, which needs
PSyclone's trees, or `transform/` then gives each generated line its preprocessed one. A record stores the
two maps joined. `markers` writes them back as line markers, and `psybuild where` reads them from the record.
"""
