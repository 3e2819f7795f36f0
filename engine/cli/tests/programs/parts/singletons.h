#include <cstdio>

inline int &counter() {
  static int count = 10;
  return count;
}

template <class T> struct Registry {
  static int entries;
};
template <class T> int Registry<T>::entries = 20;

struct Logger {
  Logger() { std::puts("constructed"); }
  ~Logger() { std::puts("destroyed"); }
};

inline Logger logger;
inline thread_local int depth = 30;

void count_in_library();
