; The side stack, which holds dynamic allocas.
