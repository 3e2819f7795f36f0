// Exceptions pass through always_inline functions and frames with dynamic allocas, and run every destructor.

#include <alloca.h>
#include <cstdio>
#include <set>
#include <stdexcept>

#define INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

struct Guard {
  const char *name;
  INLINE ~Guard() { std::printf("~%s ", name); }
};

struct Big { long words[6]; };

static NOINLINE void throw_at(int stage, int here) {
  if (stage != here) return;
  if (stage % 2) throw stage;
  throw std::runtime_error("even");
}

static INLINE long inner(int stage, Big copy) {
  throw_at(stage, 1);
  Guard guard{"inner"};
  throw_at(stage, 2);
  try {
    throw_at(stage, 3);
    throw_at(stage, 4);
  } catch (int) {
    return -1;
  }
  return copy.words[5] += 10;
}

static INLINE long middle(int stage, Big &big) {
  Guard guard{"middle"};
  char scratch[stage + 1];
  scratch[stage] = 2;
  return inner(stage, big) + inner(stage - 4, big) * scratch[stage];
}

static std::set<void *> addresses;

static NOINLINE void allocate_and_throw(int size) {
  addresses.insert(alloca(size));
  throw_at(1, 1);
}

static NOINLINE void catch_another_type(int size) {
  addresses.insert(alloca(size));
  try {
    allocate_and_throw(size);
  } catch (const std::exception &) {
    std::puts("the wrong handler");
  }
}

int main(int argc, char **) {
  Big big{{1, 2, 3, 4, 5, 6}};
  for (int stage = 0; stage <= 8; stage++) {
    try {
      std::printf("gives %ld\n", middle(stage, big));
    } catch (int number) {
      std::printf("throws %d\n", number);
    } catch (const std::exception &error) {
      std::printf("throws %s\n", error.what());
    }
  }
  for (int i = 0; i < 1000; i++) {
    try {
      catch_another_type(argc * 100);
    } catch (int) {
    }
  }
  // Frames differ between tiers, but a leak would give new addresses on every turn.
  std::puts(addresses.size() <= 8 ? "reused" : "leaked");
}
