"""The whole build: what each name means, and what each procedure does.

names, resolution         scopes, and what a name means in one; `unseen_names` has those with no declaration in sight
derived, storage          derived types and common blocks
intrinsic_table           all that is known of each intrinsic function; `intrinsics` has the queries
folding, constants        operators on concrete values, and the program's named constants
linear_form, linear       a constant plus multiples of atoms, and integer expressions in that form
callees, operations       what a reference calls, and the calls that operators and assignments hide
accesses, call_sites      what a statement and a call read, write, allocate and re-point; no other module decides that
effects                   those accesses by variable
flow, section_accesses    those accesses by array section, along a routine's paths
summary, summarise        the sections that a procedure uses, with its input, output and cost
control_flow, liveness    which statement may follow which, and whether a value may be read later
call_graph                who calls whom, and the order in which to visit them
survey, surveyor, calls   the build's calls, and what they tell of a routine's callers
size_facts, sizes         which integers and bounds are evidently the same under different names
build, memo               the build's files behind those questions, and the answers that are kept between builds
"""
