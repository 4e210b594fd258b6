"""`offload`: loops as kernels on a device, and arrays that stay there.

One rule makes the files of a build agree: where an array is on the device at all, that copy is the current one. So a
kernel asks for copies that are made only if the array is absent, and a statement on the host stands between updates
that do nothing if it is absent. A data region can then change the speed, and not the answers.

One file, which loops can be kernels: unfolding, fitness, conditions, captures, needs, extremes, overlaps,
trip_counts, kernels.
One file, what its routines do with arrays, as plain data: references, outside_calls, calls, association, touches,
measures, layout, outline, outlining, generated, reading.
The whole build, what uses each array: graph, aliases, pointees, doubts, flows, usage.
The whole build, which kernels pay and where arrays stay: choice, regions, lifetimes, plan, residency, planning.
One file, its added lines: spelling, privacy, syntax, pen, extents, updates, holding, renaming, launches, queues,
writer, run.
One file, the record of what crosses: transfers.
"""
