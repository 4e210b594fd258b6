[]  # PSy layers as PSyclone generates them
