"""The independent verifier. It reads Fortran text and shares no analysis with PSyclone.

api.py       the one entry, `verify`
symbolic/    symbolic integer terms, and a solver for conditions on them
model/       names, callees and symbolic values; one control-flow graph of accesses; the dataflow solver
dependence/  exact integer reasoning about which elements two accesses share
checks/      races, data sharing and missing waits, on the graph
device/      stale or missing data on the host and the device
meaning/     the comparison with the original
"""
