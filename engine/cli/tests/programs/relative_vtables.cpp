// Virtual calls through vtables of 32-bit offsets, with thunks, virtual bases and a pure method that leads to the host.
// aarch64 has them too, but GNU ld 2.40 cannot link the native build.
// flags: -fexperimental-relative-c++-abi-vtables -fno-rtti
// only: x86_64
#include <cstdio>

struct Shape {
  virtual int corners() const = 0;
  virtual ~Shape() { std::puts("~Shape"); }
};
struct Named : virtual Shape { virtual const char *name() const { return "shape"; } };
struct Sized : virtual Shape { int side = 3; virtual int area() const { return 0; } };

struct Square : Named, Sized {
  int corners() const override { return 4; }
  const char *name() const override { return "square"; }
  int area() const override { return side * side; }
};

int main() {
  Square *volatile square = new Square;
  Named *volatile named = square;
  Sized *volatile sized = square;
  Shape *volatile shape = square;
  int (Sized::*volatile method)() const = &Sized::area;
  std::printf("%s %d %d %d\n", named->name(), sized->area(), (sized->*method)(), shape->corners());
  delete shape;
}
