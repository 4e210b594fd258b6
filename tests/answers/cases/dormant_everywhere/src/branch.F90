#include "threads.h"
subroutine branch(k)
  k = k + STEP
end subroutine
