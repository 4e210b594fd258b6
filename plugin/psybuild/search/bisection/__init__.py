"""Finding the change that broke the answers, by taking optimisation away."""
