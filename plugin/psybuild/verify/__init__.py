"""The independent verifier. It reads Fortran text and shares no analysis with PSyclone.

syntax/      text to statements, expressions and directives
model/       names, callees and symbolic values; one control-flow graph of accesses; the dataflow solver
dependence/  exact integer reasoning about which elements two accesses share
checks/      races, data sharing and missing waits, on the graph
meaning/     the comparison with the original
"""
