// A generator and a task, as libraries have them.
#pragma once

#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

// Shows when it is made and destroyed.
struct Noisy {
  const char *name;
  explicit Noisy(const char *name) : name(name) { printf("+%s ", name); }
  Noisy(Noisy &&other) : name(other.name) { other.name = "moved"; }
  ~Noisy() { printf("-%s ", name); }
};

template <typename Promise> struct Owner {
  using promise_type = Promise;
  std::coroutine_handle<Promise> handle;
  Owner(Promise &promise) : handle(std::coroutine_handle<Promise>::from_promise(promise)) {}
  Owner(Owner &&other) : handle(other.handle) { other.handle = nullptr; }
  ~Owner() {
    if (handle) handle.destroy();
  }
};

template <typename T> struct Yielding;

template <typename T> struct Generator : Owner<Yielding<T>> {
  bool next() {
    this->handle.resume();
    return !this->handle.done();
  }
  T &value() { return this->handle.promise().value; }
};

template <typename T> struct Yielding {
  T value;
  Yielding() {}
  Generator<T> get_return_object() { return {{*this}}; }
  std::suspend_always initial_suspend() { return {}; }
  std::suspend_always final_suspend() noexcept { return {}; }
  std::suspend_always yield_value(T yielded) {
    value = yielded;
    return {};
  }
  void return_void() {}
  void unhandled_exception() { throw; }
};

struct Task;

struct Returning {
  long result = 0;
  const char *failure = nullptr;
  std::coroutine_handle<> waiter = std::noop_coroutine();
  struct Last : std::suspend_always {
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Returning> self) noexcept {
      return self.promise().waiter;
    }
  };
  Returning() {}
  Task get_return_object();
  std::suspend_always initial_suspend() { return {}; }
  Last final_suspend() noexcept { return {}; }
  void return_value(long value) { result = value; }
  void unhandled_exception() {
    try {
      throw;
    } catch (const char *thrown) {
      failure = thrown;
    }
  }
};

struct Task : Owner<Returning> {
  bool await_ready() { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> waiter) {
    handle.promise().waiter = waiter;
    return handle;
  }
  long await_resume() {
    if (handle.promise().failure) throw handle.promise().failure;
    return handle.promise().result;
  }
  long run() {
    handle.resume();
    return await_resume();
  }
};

inline Task Returning::get_return_object() { return {{*this}}; }

struct alignas(16) Wide {
  long low, high;
};

// These are in native.cpp.
Generator<Wide> native_squares(long count);
long native_sum(Generator<Wide> numbers);
Task native_double(Task inner);
