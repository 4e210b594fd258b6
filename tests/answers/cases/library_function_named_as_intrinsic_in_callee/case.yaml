# A library's `gamma` is not taken for the intrinsic two calls down, in another file.
