# A large unsaved table keeps its values in a routine that is passed as an argument.
