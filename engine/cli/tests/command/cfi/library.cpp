// Defines what main.cpp calls, rightly and wrongly.

#include "shapes.h"

// Natively, kcfi lets no indirect call reach the C library.
#if __has_feature(kcfi)
static int abs(int x) { return x < 0 ? -x : x; }
#else
extern "C" int abs(int);
#endif

volatile int four = 4;

int Shape::corners() const { return sides(); }
int Shape::doubled() const { return 2 * sides(); }
int Square::sides() const { return four; }
int Square::area() const { return 16; }
long Stranger::height() const { return 180; }
long Stranger::weight(int) const { return 80; }

extern "C" int increment(int x) { return x + 1; }
extern "C" int increment_alias(int) __attribute__((alias("increment")));
extern "C" int length(const char *text) { return __builtin_strlen(text); }
extern "C" long negate(long x) { return -x; }
static int triple(int x) { return 3 * x; }

namespace {
struct Local {
    virtual int value() { return 7; }
};
int inspect(Local *local) { return local->value(); }
}

Shape *plain_shape() { return new Shape; }
Shape *square() { return new Square; }
void *stranger() { return new Stranger; }
Unary static_function() { return triple; }
Unary host_function() { return abs; }
void *local_object() { return new Local; }
void *local_function() { return (void *)inspect; }

int call(Unary function, int x) { return function(x); }
int call(Shape *shape, Method method) { return (shape->*method)(); }
