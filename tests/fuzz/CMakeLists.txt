# Each fuzz_*.c is a libFuzzer harness. In a build folder of its own:
#   CC=clang cmake -S . -B build-fuzz -DTRAINER_CUDA=OFF -DTRAINER_FUZZ=ON -DTRAINER_SANITIZE=address,undefined
#   cmake --build build-fuzz --target fuzzers && build-fuzz/bin/fuzz_bars -max_total_time=600 CORPUS_FOLDER
option(TRAINER_FUZZ "Build the libFuzzer harnesses, with coverage counters in all host code (needs clang)" OFF)
file(GLOB harnesses CONFIGURE_DEPENDS fuzz_*.c)

if(NOT TRAINER_FUZZ)
  # Compiled all the same, so that a harness cannot fall behind the code.
  add_library(fuzz_harnesses OBJECT ${harnesses})
  target_link_libraries(fuzz_harnesses PRIVATE trainer_layer)
  return()
endif()

if(NOT CMAKE_C_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "TRAINER_FUZZ needs clang: configure a new build folder with CC=clang")
endif()
target_compile_options(trainer_flags INTERFACE $<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
target_link_options(trainer_flags INTERFACE -fsanitize=fuzzer-no-link)
add_custom_target(fuzzers)
foreach(source IN LISTS harnesses)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE trainer_layer)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
