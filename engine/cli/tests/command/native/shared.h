#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>

struct Noisy {
    const char *name;
    Noisy(const char *name) : name(name) { std::printf("make %s\n", name); }
    ~Noisy() { std::printf("drop %s\n", name); }
};

struct Failure : std::runtime_error {
    using runtime_error::runtime_error;
};

struct Shape {
    virtual ~Shape() {}
    virtual int sides() const { return 0; }
};

// Both files hold a copy of each of these, and one must serve.
inline int &counter() {
    static int count = 40;
    return count;
}
inline Noisy once("once");
inline thread_local int inline_local = 3;

struct Entry {
    const char *name;
    long value;
};
#define ENTRY(name, value) static Entry entry_##name __attribute__((used, section("entries"))) = {#name, value}

extern __thread long library_local, main_local;
extern thread_local std::string greeting;

void fail(int);
int catch_from(const std::function<void()> &);
Shape *make_square();
int bump(), pick(int), chosen(int), overridden();
void *address_of_pick();
long locals(long);
void use_the_host();
