"""The whole build: what each name means, and what each procedure does.

names, derived, storage   scopes, derived types and common blocks
callees, operations       what a reference calls, and the calls that operators and assignments hide
effects                   the variables that statements read and write
flow, summary             the sections that a procedure uses, with its input, output and cost
calls                     the call graph, and what it tells of a routine's callers
build, memo               the build's files behind those questions, and the answers that are kept between builds
"""
