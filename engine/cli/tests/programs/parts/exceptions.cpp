#include "exceptions.h"

Failure::~Failure() { std::printf("~Failure(%d) ", code); }

void native_throw(int code) {
  Guard guard{"native_throw"};
  throw Failure(code);
}

void native_pass(void (*callback)(int), int code) {
  Guard guard{"native_pass"};
  callback(code);
}

int native_catch(void (*callback)(int), int code) {
  try {
    callback(code);
  } catch (const Failure &failure) {
    return failure.code;
  } catch (int number) {
    return -number;
  }
  return 0;
}

void native_rethrow(void (*callback)(int), int code) {
  try {
    callback(code);
  } catch (...) {
    std::printf("again ");
    throw;
  }
}

long double native_wide(long double (*callback)(Wide, long double, ...), Wide wide, ...) {
  Guard guard{"native_wide"};
  return callback(wide, 1.5L, 2, 3.0) + 1;
}
