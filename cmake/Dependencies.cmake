find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_path(INIH_INCLUDE_DIR ini.h REQUIRED)
find_library(INIH_LIBRARY inih REQUIRED)

add_library(trainer_hdf5 INTERFACE)
target_include_directories(trainer_hdf5 SYSTEM INTERFACE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(trainer_hdf5 INTERFACE ${HDF5_C_LIBRARIES})

add_library(trainer_inih INTERFACE)
target_include_directories(trainer_inih SYSTEM INTERFACE ${INIH_INCLUDE_DIR})
target_link_libraries(trainer_inih INTERFACE ${INIH_LIBRARY})
