// Streams, threads and files, whose code is partly in the program and partly in libstdc++.
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace fs = std::filesystem;

// The library calls back into the program through this vtable.
struct Shouting : std::streambuf {
  int overflow(int character) override { return std::cout.put(std::toupper(character)) ? character : EOF; }
};

static void streams() {
  Shouting shouting;
  std::ostream(&shouting) << "loud " << std::hex << 48879 << ' ' << std::setprecision(4) << 3.14159L << std::endl;
}

static void threads() {
  std::mutex mutex;
  std::string letters;
  auto append = [&](int count) {
    for (int index = 0; index < count; index++) std::lock_guard<std::mutex>{mutex}, letters += 'x';
  };
  std::thread first(append, 100), second(append, 200);
  first.join(), second.join();
  std::cout << letters.size() << '\n';
}

static void files() {
  fs::path folder = fs::temp_directory_path() / ("hotlink-test-" + std::to_string(getpid()));
  fs::create_directory(folder);
  std::ofstream(folder / "note.txt") << "twelve bytes";
  for (const auto &entry : fs::directory_iterator(folder))
    std::cout << entry.path().filename().string() << ' ' << entry.file_size() << '\n';
  try {
    std::cout << fs::file_size(folder / "missing");
  } catch (const fs::filesystem_error &error) {
    std::cout << error.code().message() << '\n';
  }
  std::cout << fs::remove_all(folder) << '\n';
}

int main() {
  streams();
  threads();
  files();
}
