#include "shapes.h"

const int weights[3] = {2, 3, 5};

Square::Square(int side) : side(side) {}

int Square::area() const {
    if (side > 19) throw Negative();
    return side * side;
}

int checked(int area) {
    if (area > 30) throw TooLarge{area - 30};
    return area;
}

int halved_or_zero(int number) {
    try {
        if (number < 0) throw Negative();
        return number / 2;
    } catch (const Negative &) {
        return 0;
    }
}

int next_ticket() {
    static int last;
    return ++last;
}
