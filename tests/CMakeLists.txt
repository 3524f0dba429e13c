# Each test_*.c is a cmocka program, and each test_*.py is pytest's. The folders mirror the code's.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE trainer_layer ${CMOCKA_LIBRARY})
  target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

if(TRAINER_HAS_CUDA) # for the test that counts CUDA calls
  find_package(CUDAToolkit QUIET)
  if(TARGET CUDA::cupti)
    add_library(call_spy MODULE gpu/call_spy.c)
    target_link_libraries(call_spy PRIVATE CUDA::cupti)
    set_target_properties(call_spy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endif()
endif()

add_executable(show_sizes support/show_sizes.c)
target_link_libraries(show_sizes PRIVATE trainer_layer)

add_executable(bench_bars bench/bench_bars.c)
target_link_libraries(bench_bars PRIVATE env_layer)
add_executable(bench_gradients bench/bench_gradients.c)
target_link_libraries(bench_gradients PRIVATE trainer_layer)
add_subdirectory(fuzz)
