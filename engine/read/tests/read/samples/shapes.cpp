// With -fsplit-lto-unit, the vtable goes to a module of its own, and the two modules refer to each other.
struct Shape {
    virtual int sides();
};

int Shape::sides() { return 3; }

int count_sides() {
    Shape shape, *volatile unknown = &shape;
    return unknown->sides();
}
