# The source's own `reduction(+:s)` stays asleep, so the sum keeps its order.
