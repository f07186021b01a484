# Builds the core alone, for its unit tests and fuzzers. The Makefile builds the extension.
cmake_minimum_required(VERSION 3.20)
project(asof_core LANGUAGES CXX)

option(ASOF_SANITIZE "Build with ASan, UBSan and the standard library's assertions" OFF)
option(ASOF_FUZZ "Build test/fuzz too, which needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wshadow -Werror)
if(ASOF_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
if(NOT CMAKE_BUILD_TYPE)
  # More optimisation costs more in building than it saves in testing.
  add_compile_options(-Og -g1)
endif()

file(GLOB core_sources CONFIGURE_DEPENDS src/core/*/*.cpp)
file(GLOB core_headers CONFIGURE_DEPENDS src/core/*/*.h)

# src/pg is on the include path too, so the compiler alone would not keep the core clear of it.
add_custom_command(
  OUTPUT core_includes.checked
  COMMAND sh -c [[! grep -HnE '^ *# *include *["<]((.*/)?pg/|(.*/)?postgres\.h)' "$@"]] sh
          ${core_sources} ${core_headers}
  COMMAND ${CMAKE_COMMAND} -E touch core_includes.checked
  DEPENDS ${core_sources} ${core_headers}
  COMMENT "Checking that src/core includes nothing from PostgreSQL or src/pg"
  VERBATIM)

add_library(asof_core STATIC ${core_sources} core_includes.checked)
target_include_directories(asof_core PUBLIC src)
target_link_libraries(asof_core PRIVATE lz4 roaring curl pugixml crypto z)
# Each folder is compiled as one file, which is several times faster.
set_target_properties(asof_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS core_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

find_package(GTest REQUIRED)
file(GLOB test_sources CONFIGURE_DEPENDS test/unit/*.cpp)
add_executable(asof_unit_tests ${test_sources})
target_link_libraries(asof_unit_tests PRIVATE asof_core GTest::gtest_main)
# Parsing GoogleTest once for each small file would take most of the build's time.
set_target_properties(asof_unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)

if(ASOF_FUZZ)
  target_compile_options(asof_core PRIVATE -fsanitize=fuzzer-no-link)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS test/fuzz/*.cpp)
  add_executable(asof_fuzz ${fuzz_sources} test/unit/memory_store.cpp test/unit/model.cpp
                           test/unit/profile.cpp test/unit/random_table.cpp)
  target_include_directories(asof_fuzz PRIVATE test/unit)
  target_link_libraries(asof_fuzz PRIVATE asof_core GTest::gtest z)
  target_link_options(asof_fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(asof_fuzz PROPERTIES UNITY_BUILD ON)
endif()
