"""The one reader of Fortran. Nothing here knows what a name means.

joining     physical lines to statements, in either source form; it never fails, so it serves unpreprocessed text too
source      those statements in one spelling, with labels, construct names and directives taken apart
units       modules and routines, each with its lines; a routine's statements are parsed only when they are needed
"""
