#include "conventions.h"

DEFINE(native_most, preserve_most)
DEFINE(native_all, preserve_all)
