"""From lines to units, declarations and statements. A routine's statements are parsed only when they are needed.

For callers that must not fail: `lenient` reads one statement, `global_names` says what a file defines and uses, and
`tolerant` finds the units, loops and directives of any text.
"""
