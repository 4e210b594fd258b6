"""The one reader of Fortran. Nothing here knows what a name means.

encoding    bytes to text and back, with no loss
joining     physical lines to statements, in either source form; it never fails, so it serves unpreprocessed text too
source      those statements in one spelling, with labels, construct names and directives taken apart
tree        the whole file, losslessly, and new nodes for it; `syntax` edits one statement, and `layout` gives it rows
units       modules and routines, each with the lines that `unit_reader` gives it; statements are parsed when needed

For callers that must not fail: `skim` searches a file, `lenient` reads one statement, `global_names` says what a file
defines and uses, and `tolerant` finds the units, loops and directives of any text.
A build with nothing to do may import `joining` and `skim`, but not `keywords` or what rests on it.
"""
