static double *remembered;
void remember_(double *array) { remembered = array; }
void use_remembered_(void) { remembered[1] = 2 * remembered[2]; }
