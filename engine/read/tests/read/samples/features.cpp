// C++ that makes clang write unusual IR. It includes nothing, so that it compiles for any target.
int observe(int);

struct Base {
    virtual ~Base() { observe(0); }
    virtual int value() const = 0;
};

struct Tag {
    virtual long tag() { return 7; }
};

template <int N> struct Derived : Tag, virtual Base {
    int value() const override { return observe(N) ? N : throw this; }
};

inline Base &shared() {
    static Derived<1> instance;
    return instance;
}

thread_local Derived<2> own;
int (Base::*method)() const = &Base::value;

int main() {
    try {
        Derived<3> local;
        return (shared().*method)() + own.value() + dynamic_cast<Tag &>(shared()).tag() + local.value();
    } catch (const Base *base) {
        return base->value();
    } catch (...) {
        throw;
    }
}
