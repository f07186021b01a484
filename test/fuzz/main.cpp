// Usage: asof_fuzz --target=NAME CORPUS [LIBFUZZER_OPTION]…
#include <filesystem>
#include <fstream>
#include <map>

#include "targets.h"

namespace {

std::unique_ptr<asof::fuzz::Target>& chosen_target() {
  // Never destroyed, since the core's caches may go first.
  static auto* target = new std::unique_ptr<asof::fuzz::Target>;
  return *target;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using namespace asof::fuzz;
  const std::map<std::string, std::unique_ptr<Target> (*)()> targets = {
      {"--target=segments", segments_target},
      {"--target=overlays", overlays_target},
      {"--target=indexes", indexes_target},
      {"--target=archive", archive_target},
      {"--target=arguments", arguments_target}};
  if (*count < 3 || !targets.contains((*arguments)[1])) {
    std::fputs("usage: asof_fuzz --target=NAME CORPUS|INPUT [OPTION]...\n", stderr);
    std::_Exit(2);
  }
  GTEST_FLAG_SET(break_on_failure, true);
  chosen_target() = targets.at((*arguments)[1])();
  if (const std::filesystem::path corpus = (*arguments)[2]; is_directory(corpus)) {
    for (const std::string& seed : chosen_target()->seeds()) {
      std::ofstream(corpus / ("seed-" + std::to_string(asof::hash_bytes(seed)))) << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen_target()->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
