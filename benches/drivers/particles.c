// Bounces particles round a box for as many steps as its argument says.

#include <stdio.h>
#include <stdlib.h>

#include "vectors.h"

enum { COUNT = 1000, SIDE = 4096 };

static Vector positions[COUNT], speeds[COUNT];

int main(int argc, char **argv) {
    int steps = argc > 1 ? atoi(argv[1]) : 1;
    unsigned hash = 0;
    for (int i = 0; i < COUNT; i++) {
        positions[i] = (Vector){i * 37 % SIDE, i * 91 % SIDE};
        speeds[i] = (Vector){i % 7 - 3, i % 5 - 2};
    }
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < COUNT; i++) {
            positions[i] = add(positions[i], speeds[i]);
            if (is_outside(positions[i].x, SIDE)) speeds[i].x = -speeds[i].x;
            if (is_outside(positions[i].y, SIDE)) speeds[i].y = -speeds[i].y;
            hash = mix(hash, dot(positions[i], speeds[i]));
        }
    }
    printf("%u\n", hash);
}
