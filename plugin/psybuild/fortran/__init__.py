"""The one reader of Fortran, its tree and its printer. Nothing here knows what a name means.

lexing/                    bytes to logical lines
parsing/                   lines to units, declarations, `statements` and `expressions`
tree                       a whole file, losslessly, and new nodes for it, which `layout` gives their rows
syntax, printer            one statement as its author spelt it, and expressions as text
"""
