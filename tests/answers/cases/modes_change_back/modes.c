#include <fenv.h>
void round_up_(int *up) { fesetround(*up ? FE_UPWARD : FE_TONEAREST); }
