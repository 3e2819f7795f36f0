// Exceptions, virtual calls and statics that meet in one function once another module is inlined into it.
// with: shapes.cpp

#include <cstdio>

#include "parts/shapes.h"

namespace {

int destroyed;

struct Counted {
    ~Counted() { destroyed++; }
};

struct Line : Shape {
    int area() const override { return 0; }
};

int area_or_fault(const Shape &shape, int scale) {
    try {
        Counted counted;
        return checked(shape.area() * scale) + halved_or_zero(scale);
    } catch (const TooLarge &fault) {
        return -fault.by;
    } catch (const Negative &) {
        return -1000;
    }
}

} // namespace

int main() {
    Line line;
    Square small(3), large(20);
    long sum = 0;
    for (int i = 0; i < 30000; i++) {
        const Shape *shape = &small;
        if (i % 97 == 0) shape = &large;
        if (i % 1001 == 0) shape = &line;
        sum += area_or_fault(*shape, i % 211 == 0 ? -1 : i % 5) + next_ticket() % 3 + weights[2];
    }
    std::printf("%ld %d %d\n", sum, destroyed, next_ticket());
}
