"""From Fortran text to statements, expressions and directives. Nothing here knows what a name means."""
