# Threads do not share locals that one object's -fno-automatic makes static.
refusal: FFLAGS_
