# A library's function named `gamma` is not taken for the intrinsic.
