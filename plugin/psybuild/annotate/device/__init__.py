"""`offload`: loops as kernels on a device, and arrays that stay there.

One rule makes the files of a build agree: where an array is on the device at all, that copy is the current one. So a
kernel asks for copies that are made only if the array is absent, and a statement on the host stands between updates
that do nothing if it is absent. A data region can then change the speed, and not the answers.

unfold, fitness, needs, kernels   one file: which loops can be kernels
touches, outline, outlining       one file: what its routines do with arrays, as plain data
usage, aliases, choice, residency, planning   the whole build: which kernels are worth it, and where arrays stay
spelling, syntax, launches, updates, holding, queues, run   one file: the lines that say so
"""
