// Makes every kind of good call, until the code is hot, and then the bad call that its argument names.

#include "shapes.h"

extern "C" int puts(const char *), printf(const char *, ...), fflush(void *), strcmp(const char *, const char *);

namespace {
struct Local {
    virtual int value() { return 5; }
};
struct MoreLocal : Local {
    int value() override { return four; }
};
int inspect(Local *local) { return local->value(); }
}

// Changes a type where neither the optimiser nor a check of casts sees it.
template <class To, class From> static To disguise(From from) {
    union {
        From from;
        To to;
    } volatile both = {from};
    return both.to;
}

template <class T> static T opaque(T value) { return disguise<T>(value); }

static int good_calls(Shape *shape, Local *local) {
    int sum = call(increment, 1) + call(increment_alias, 2) + static_function()(3) + host_function()(-4);
    sum += shape->sides() + shape->corners() + shape->doubled();
    sum += call(shape, &Shape::sides) + call(shape, &Shape::doubled);
    sum += static_cast<Square *>(shape)->area() + static_cast<Shape *>(opaque<void *>(shape))->sides();
    sum += opaque(length)(opaque<Named *>(static_cast<Square *>(shape))->name());
    return sum + local->value() + opaque(inspect)(local);
}

static long bad_call(const char *kind) {
    auto is = [&](const char *name) { return strcmp(kind, name) == 0; };
    if (is("icall")) return call(disguise<Unary>(negate), 1);
    if (is("icall-pointer")) return disguise<int (*)(const int *)>(length)((const int *)"abc");
    if (is("icall-local")) return disguise<int (*)(Local *)>(local_function())(disguise<Local *>(local_object()));
    if (is("vcall")) return disguise<Shape *>(stranger())->sides();
    if (is("vcall-local")) return disguise<Local *>(local_object())->value();
    if (is("nvcall")) return disguise<Square *>(stranger())->area();
    if (is("mfcall")) return call(square(), disguise<Method>(&Stranger::weight));
    if (is("mfcall-virtual")) return call(disguise<Shape *>(stranger()), &Shape::sides);
    if (is("derived-cast")) return opaque(static_cast<Square *>(plain_shape())) != nullptr;
    if (is("unrelated-cast")) return opaque(static_cast<Shape *>(stranger())) != nullptr;
    return 0;
}

int main(int, char **argv) {
    Shape *shape = square();
    Local *local = opaque<Local *>(new MoreLocal);
    int sum = 0;
    for (int turn = 0; turn < 100; turn++) sum += good_calls(shape, local);
    printf("%d\n", sum);
#if !__has_feature(kcfi)
    opaque(puts)("good");
#endif
    fflush(nullptr);
    bad_call(argv[1]);
    puts("survived");
}
