# The flag that keeps temporaries off the stack gives threads no static result to share.
