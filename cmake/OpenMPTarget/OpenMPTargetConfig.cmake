# find_package(OpenMPTarget), with the variables and targets of LLVM's module of that name:
# OpenMPTarget::OpenMPTarget_<device> and OpenMPTarget_<device>_{FOUND,FLAGS,LIBRARIES,ARCH}.

include("${CMAKE_CURRENT_LIST_DIR}/../OmpDevice/OmpDeviceTargets.cmake")

# LLVM's module finds OpenMP for the host too, and projects rely on that.
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  find_package(OpenMP QUIET)
endif()

if(OpenMPTarget_FIND_COMPONENTS)
  _ompdevice_find_package(OpenMPTarget "OpenMPTarget::OpenMPTarget_" ${OpenMPTarget_FIND_COMPONENTS})
else()
  _ompdevice_find_package(OpenMPTarget "OpenMPTarget::OpenMPTarget_" NVPTX)
endif()
