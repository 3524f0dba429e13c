# What the wheel, `cmake --install` and CPack lay out.

# In the wheel all this lies inside the Python package, and pyproject.toml names the commands.
if(SKBUILD)
  set(TRAINER_PREBUILT "" CACHE FILEPATH "A trainer to pack in place of compiling one")
  if(TRAINER_PREBUILT)
    get_directory_property(targets BUILDSYSTEM_TARGETS)
    set_target_properties(${targets} PROPERTIES EXCLUDE_FROM_ALL ON)
    install(PROGRAMS ${TRAINER_PREBUILT} DESTINATION . RENAME trainer)
  else()
    install(TARGETS trainer DESTINATION .)
  endif()
  install(PROGRAMS scripts/sweep.sh scripts/slurm-job.sh DESTINATION scripts)
  install(PROGRAMS cmake/wheel-report.sh DESTINATION scripts RENAME report.py)
  install(FILES scripts/requirements.txt DESTINATION scripts)
  install(DIRECTORY configs DESTINATION .)

  # The licences of the archives that are linked in, and of the shared libraries that auditwheel will add.
  set(linked ${hdf5_LIBRARY} ${json_LIBRARY} ${inih_LIBRARY} ${ZLIB_LIBRARIES} ${OpenMP_C_LIBRARIES} ${hdf5_CODECS})
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${PROJECT_SOURCE_DIR}/cmake/wheel-licences.sh]]
                [[${SKBUILD_METADATA_DIR}/licenses/libraries]] \"\${CMAKE_INSTALL_PREFIX}/trainer\" ${linked})")
  return()
endif()

# Elsewhere the scripts keep their tree under share/, and bin/ links to them.
include(GNUInstallDirs)
set(home ${CMAKE_INSTALL_DATADIR}/${PROJECT_NAME})

install(TARGETS trainer)
install(DIRECTORY configs DESTINATION ${home})
install(DIRECTORY python/isv_trainer DESTINATION ${home}/python PATTERN __pycache__ EXCLUDE)
install(FILES scripts/requirements.txt DESTINATION ${home}/scripts)
install(PROGRAMS scripts/slurm-job.sh DESTINATION ${home}/scripts)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

# The links are relative, so that an unpacked archive works wherever it lies.
file(RELATIVE_PATH to_home ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/${PROJECT_NAME})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
foreach(script sweep.sh report.py ablation.py)
  get_filename_component(name ${script} NAME_WE)
  file(CREATE_LINK ${to_home}/scripts/${script} ${PROJECT_BINARY_DIR}/links/trainer-${name} SYMBOLIC)
  install(PROGRAMS scripts/${script} DESTINATION ${home}/scripts)
  install(FILES ${PROJECT_BINARY_DIR}/links/trainer-${name} TYPE BIN)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The ISV Trainer authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Trains DQN trading agents on price bars, on a GPU or a CPU")
set(CPACK_PACKAGE_DESCRIPTION "It sweeps seeds and walk-forward folds, and says whether an edge is real.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3 (>= 3.10), tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-venv) # for `trainer-report --setup`, since Debian has no pyarrow
include(CPack)
