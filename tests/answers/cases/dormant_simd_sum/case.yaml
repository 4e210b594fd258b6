# The source's own `simd reduction` stays asleep, so the sum keeps its order.
