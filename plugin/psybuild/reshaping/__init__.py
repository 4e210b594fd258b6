"""The hints that rewrite loops before either policy looks at them."""
