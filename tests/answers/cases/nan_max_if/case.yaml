# A maximum that starts as a NaN stays one.
