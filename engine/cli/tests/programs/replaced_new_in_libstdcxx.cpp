// The C++ library allocates and frees through a replacement whose blocks `free` would not take.

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>

static long made, freed;

void *operator new(std::size_t size) {
    long *header = static_cast<long *>(std::malloc(size + 16));
    *header = 0x600d;
    made++;
    return header + 2;
}

void operator delete(void *block) noexcept {
    if (!block) return;
    volatile long *header = static_cast<long *>(block) - 2;
    if (*header != 0x600d) std::abort();
    freed++;
    std::free(const_cast<long *>(header));
}

int main() {
    made = freed = 0;
    try {
        std::string text(40, 'a');
        std::thread([&] { text.append(100, 'b'); }).join();
        std::ostringstream stream;
        stream << text.substr(38, 4) << 1.5;
        throw std::runtime_error(stream.str());
    } catch (const std::exception &error) {
        std::cout << error.what() << std::endl;
    }
    std::printf("%d %ld\n", made > 3, made - freed);
}
