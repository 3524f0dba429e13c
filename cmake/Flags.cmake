# What every host file is compiled with.
add_library(trainer_flags INTERFACE)
target_include_directories(trainer_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(trainer_flags INTERFACE TRAINER_VERSION="${PROJECT_VERSION}")
if(UNIX)
  target_compile_definitions(trainer_flags INTERFACE $<$<COMPILE_LANGUAGE:C>:_XOPEN_SOURCE=700 _DEFAULT_SOURCE>)
endif()

if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  # No errno and no traps change no result, and let loops with square roots and comparisons vectorise.
  set(c_flags -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wvla -fno-math-errno -fno-trapping-math
              -ffp-contract=off -fsigned-char $<$<C_COMPILER_ID:Clang>:-Wcomma>)
  if(MINGW)
    # Windows aligns the stack to 16 bytes, and gcc spills wider vectors there as if they were aligned.
    list(APPEND c_flags -Wa,-muse-unaligned-vector-move)
  endif()
  if(TRAINER_WERROR)
    list(APPEND c_flags -Werror)
  endif()
  if(TRAINER_SANITIZE)
    # -O1 compiles in a third of the time. The inner loops need more, or the tests would lose it again.
    set_source_files_properties(kernels/fp32/vector.c PROPERTIES COMPILE_OPTIONS -O2)
    list(APPEND c_flags -O1 -g -fsanitize=${TRAINER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(trainer_flags INTERFACE -fsanitize=${TRAINER_SANITIZE})
  endif()
  target_compile_options(trainer_flags INTERFACE "$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
else()
  message(WARNING "Contraction is not known to be off for ${CMAKE_C_COMPILER_ID}: fp32 bits may differ from other builds'")
endif()
