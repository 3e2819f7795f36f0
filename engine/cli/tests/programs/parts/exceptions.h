// What both sides of exceptions.cpp know.
#include <cstdio>

struct Guard {
  const char *name;
  ~Guard() { std::printf("~%s ", name); }
};

struct Failure {
  int code;
  explicit Failure(int code) : code(code) {}
  virtual ~Failure();
};

struct Wide { long words[40]; };

[[noreturn]] void native_throw(int code);
void native_pass(void (*callback)(int), int code);
int native_catch(void (*callback)(int), int code);
void native_rethrow(void (*callback)(int), int code);
long double native_wide(long double (*callback)(Wide, long double, ...), Wide wide, ...);
