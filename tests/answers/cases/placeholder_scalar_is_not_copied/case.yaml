# A scalar that is read only behind a flag may be an absent argument, so threads do not copy it.
parallel: 1
