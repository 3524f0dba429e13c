# What makes trainer.exe stand alone: UTF-8 paths, time zones of its own, Linux's stack, and the CPU's own FMA.
set(TRAINER_ZONES /usr/share/zoneinfo CACHE PATH "The folder of TZif files to build into the program")

file(GLOB_RECURSE zones RELATIVE ${TRAINER_ZONES} ${TRAINER_ZONES}/*)
list(FILTER zones INCLUDE REGEX "^[A-Z][^.]*$")
if(NOT "UTC" IN_LIST zones)
  message(FATAL_ERROR "TRAINER_ZONES must name a folder of time zones, and ${TRAINER_ZONES} has none")
endif()
set(arrays "")
set(rows "")
foreach(zone IN LISTS zones)
  file(MD5 ${TRAINER_ZONES}/${zone} hash)
  if(NOT seen_${hash}) # many names share one file
    set(seen_${hash} ON)
    file(READ ${TRAINER_ZONES}/${zone} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
    string(APPEND arrays "static const unsigned char Z${hash}[] = {${bytes}};\n")
  endif()
  string(APPEND rows "{\"${zone}\", Z${hash}, sizeof Z${hash}},\n")
endforeach()
file(CONFIGURE OUTPUT zones.c CONTENT [[
#include "base/system/windows/win32.h"
@arrays@const ZoneFile ZONE_FILES[] = {
@rows@};
const int ZONE_FILE_COUNT = COUNT_OF(ZONE_FILES);
]])
target_sources(base_layer PRIVATE ${PROJECT_BINARY_DIR}/zones.c)

enable_language(RC)
file(CONFIGURE OUTPUT trainer.rc CONTENT "1 24 \"@PROJECT_SOURCE_DIR@/cmake/trainer.manifest\"\n")
target_sources(trainer PRIVATE ${PROJECT_BINARY_DIR}/trainer.rc)

if(MINGW)
  target_compile_definitions(trainer_flags INTERFACE __USE_MINGW_ANSI_STDIO=1)
  target_link_options(trainer PRIVATE -static -Wl,--stack,8388608)
  # mingw's fma in software may round wrongly. base/ and main.c stay plain, to say so on a CPU without the instruction.
  foreach(target kernels_layer vector_portable isv_layer env_layer trainer_layer)
    target_compile_options(${target} PRIVATE -mfma)
  endforeach()
endif()

# The zip: the program, the example configs, the manual, and the licences of what is linked in.
install(TARGETS trainer DESTINATION .)
install(DIRECTORY configs docs DESTINATION .)
install(FILES README.md LICENSE DESTINATION .)
install(DIRECTORY ${hdf5_INCLUDE_DIR}/../licences DESTINATION . OPTIONAL)
set(CPACK_GENERATOR ZIP)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-windows-x86_64)
set(CPACK_STRIP_FILES ON)
include(CPack)
