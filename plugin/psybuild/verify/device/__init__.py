"""Whether the host and the device each have the current values of the arrays that they use."""
