/* A fit to the saturation mixing ratio (kg/kg) near sea level, as a power of the temperature (K). */
#define QSAT_POWER 19
#define QSAT(t) (0.0102_r_def * ((t) / 288.0_r_def)**QSAT_POWER)
