option(TRAINER_STATIC "Link the libraries in, for a machine that has none of them" OFF)
if(TRAINER_STATIC)
  set(HDF5_USE_STATIC_LIBRARIES ON)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
  set(ZLIB_USE_STATIC_LIBS ON)
endif()

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_path(INIH_INCLUDE_DIR ini.h REQUIRED)
find_library(INIH_LIBRARY inih REQUIRED)
find_path(JSON_INCLUDE_DIR json-c/json.h REQUIRED)
find_library(JSON_LIBRARY json-c REQUIRED)

if(TRAINER_STATIC)
  # Of what HDF5 names, the parts in use need the compression libraries alone; libm stays glibc's shared one.
  list(FILTER HDF5_C_LIBRARIES INCLUDE REGEX "/lib(hdf5[^/]*|sz|z)\\.a$")
  list(APPEND HDF5_C_LIBRARIES -l:libaec.a ${CMAKE_DL_LIBS})
endif()

add_library(trainer_hdf5 INTERFACE)
target_include_directories(trainer_hdf5 SYSTEM INTERFACE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(trainer_hdf5 INTERFACE ${HDF5_C_LIBRARIES})

add_library(trainer_inih INTERFACE)
target_include_directories(trainer_inih SYSTEM INTERFACE ${INIH_INCLUDE_DIR})
target_link_libraries(trainer_inih INTERFACE ${INIH_LIBRARY})

add_library(trainer_json INTERFACE)
target_include_directories(trainer_json SYSTEM INTERFACE ${JSON_INCLUDE_DIR})
target_link_libraries(trainer_json INTERFACE ${JSON_LIBRARY})
