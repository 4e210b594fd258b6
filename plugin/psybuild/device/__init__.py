"""`offload`: loops as kernels on a device, and arrays that are resident there.

One rule makes the files of a build agree: where an array is on the device at all, that copy is the current one. So a
kernel asks for copies that are made only if the array is absent, and a statement on the host stands between updates
that do nothing if it is absent. A data region can then change the speed, and not the answers.

Each part imports only those above it:

dialect.py  the words of OpenACC and of OpenMP
arrays/     how a routine can name an array, and test that it exists
kernels/    one file: which loops are proven right as kernels
lowering/   one file: array syntax as loops, so that it can be kernels too
summary/    one file: what its routines do with arrays, as plain data
dataflow/   the whole build: calls, aliases, and what uses each array
planning/   the whole build: which kernels pay, and where arrays are resident
queries.py  the plan as memoised answers, so that a file reruns only if its own part changes
codegen/    one file: the directives for its part of the plan, and the record of transfers
record.py   one file: which loops are offloaded, and why the others are not
offload.py  the entry: writes a file's part, and verifies the result
"""
