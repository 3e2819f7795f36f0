// What the two modules of the control-flow integrity test share.

struct Shape {
    virtual int sides() const { return 0; }
    virtual int corners() const;
    int doubled() const;
};

struct Named {
    virtual const char *name() const { return "nameless"; }
};

struct Square : Named, Shape {
    int sides() const override;
    const char *name() const override { return "square"; }
    int area() const;
};

struct Stranger {
    virtual int age() const { return 40; }
    virtual long height() const;
    long weight(int) const;
};

// The native linker drops the check of a virtual call if all its targets return constants.
extern volatile int four;

using Unary = int (*)(int);
using Method = int (Shape::*)() const;

extern "C" int increment(int), increment_alias(int), length(const char *);
extern "C" long negate(long);

Shape *plain_shape();
Shape *square();
void *stranger();
Unary static_function();
Unary host_function();
// An object and a function whose types are local to the library, and look like those that are local to main.
void *local_object();
void *local_function();

int call(Unary, int);
int call(Shape *, Method);
