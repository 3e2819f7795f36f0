#include <thread>

#include "shared.h"

static Noisy ordinary("main");
static Noisy early __attribute__((init_priority(300))) ("main, early");
ENTRY(main, 10);
extern Entry __start_entries[], __stop_entries[];

__thread long main_local = 100;

int overridden() { return 2; }

static void use_locals() {
    library_local += 10;
    greeting += "!";
    for (long index = 0; index < 3; index++)
        std::printf("locals %ld\n", locals(index));
    std::printf("%ld %ld %d\n", library_local, main_local, inline_local);
}

int main() {
    try {
        Noisy guard("caller");
        catch_from([] { fail(7); });
    } catch (const Failure &failure) {
        std::puts(failure.what());
    }
    std::printf("caught %d\n", catch_from([] { throw 9; }));
    Shape *shape = make_square();
    std::printf("sides %d\n", shape->sides());
    delete shape;
    counter()++, inline_local++;
    for (int which = 0; which < 7; which++)
        std::printf("pick %d\n", pick(which));
    std::printf("same %d, chosen %d\n", address_of_pick() == (void *)pick, chosen(5));
    for (Entry *entry = __start_entries; entry != __stop_entries; entry++)
        std::printf("%s %ld\n", entry->name, entry->value);
    use_locals();
    std::thread(use_locals).join();
    use_locals();
    use_the_host();
}
