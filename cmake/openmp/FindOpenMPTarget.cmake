# For projects that add <prefix>/lib/cmake/openmp to CMAKE_MODULE_PATH, as LLVM's docs recommend.

include("${CMAKE_CURRENT_LIST_DIR}/../OpenMPTarget/OpenMPTargetConfig.cmake")

if(NOT OpenMPTarget_FOUND AND OpenMPTarget_FIND_REQUIRED)
  message(FATAL_ERROR "${OpenMPTarget_NOT_FOUND_MESSAGE}")
elseif(NOT OpenMPTarget_FOUND AND NOT OpenMPTarget_FIND_QUIETLY)
  message(STATUS "${OpenMPTarget_NOT_FOUND_MESSAGE}")
endif()
