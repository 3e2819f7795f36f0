#include <stdio.h>
#include <stdlib.h>

static void handler(void) { puts("native handler"); }

void native_register(void) { atexit(handler); }

__attribute__((destructor)) static void destructor(void) { puts("native destructor"); }
