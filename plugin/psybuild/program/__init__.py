"""The whole build: what each name means, and what each procedure does. Each room rests on those above it.

integers/       constant folding and linear forms
libraries/      tables of MPI, FFTW, NetCDF, HDF5 and BLAS; `intrinsic_table` is that of the intrinsics
scopes/         names, types, constants and storage
expressions/    types, values and callees of expressions
arrays/         sections, argument passing and overlap
dataflow/       reads and writes, and liveness
summaries/      the sections that a procedure uses, as a `summary`, with its `work`
linked/         the build's files and calls, on `call_graph`, with answers kept in `memo`
"""
