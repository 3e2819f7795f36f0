#include "singletons.h"

void count_in_library() { counter()++, Registry<int>::entries++, depth++; }
