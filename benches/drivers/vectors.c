// The small functions that particles.c calls.

#include "vectors.h"

Vector add(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y}; }

int dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y; }

int is_outside(int position, int limit) { return position < 0 || position >= limit; }

unsigned mix(unsigned hash, unsigned word) { return (hash << 5 | hash >> 27) ^ word; }
