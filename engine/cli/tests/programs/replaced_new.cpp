// The array, sized and nothrow forms of `new` and `delete` call the basic ones that a program has replaced.

#include <cstdio>
#include <cstdlib>
#include <new>

static int made, freed, aligned;

void *operator new(std::size_t size) {
    if (size > 1000) throw std::bad_alloc();
    made++;
    return std::malloc(size);
}

void operator delete(void *block) noexcept {
    freed++;
    std::free(block);
}

void *operator new(std::size_t size, std::align_val_t align) {
    aligned++;
    return std::aligned_alloc(std::size_t(align), size);
}

struct alignas(64) Line {
    char bytes[64];
};

template <class T> T *kept(T *pointer) {
    T *volatile copy = pointer;
    return copy;
}

int main() {
    int refused = 0;
    made = freed = 0;
    for (int i = 0; i < 5; i++) {
        delete kept(new int);
        delete[] kept(new int[3]);
        delete kept(new (std::nothrow) int);
        delete[] kept(new (std::nothrow) Line[2]);
        refused += kept(new (std::nothrow) char[2000]) == nullptr;
    }
    std::printf("%d %d %d %d\n", made, freed, aligned, refused);
}
