// The source that `shapes.rs` describes. Debuggers must say the same of both.
#define SIDES 4
#define TWICE(x) ((x) * 2)

namespace geometry {
enum class Colour : int { red = -1, green = 7 };

struct Shape {
    virtual int area(int scale);
    static const int limit = 12;
    unsigned int visible : 1;
    unsigned int layer : 5;
    Colour colour;
    Shape *next;
};

struct Square : virtual Shape {
    int sides[2][3];
    union {
        int whole;
        float part;
    };
    int Shape::*chosen;
    int (*measure)(const Shape &, ...);
};

int Shape::area(int scale) { return scale; }
} // namespace geometry

int origin;
template <typename T, int N, int *P> struct Tagged {
    volatile T value;
};

typedef float Lanes __attribute__((vector_size(16)));

geometry::Square square;
Tagged<int, 3, &origin> tagged;
Lanes lanes;
