"""The user's Fortran compiler: identifying it, interpreting its flags and running its preprocessor."""
