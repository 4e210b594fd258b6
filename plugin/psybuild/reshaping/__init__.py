"""The hints that inline calls and rewrite loops, before either policy looks at them."""
