# find_package(OmpDevice REQUIRED COMPONENTS NVPTX AMDGPU)
#
# Defines the targets OmpDevice::NVPTX and OmpDevice::AMDGPU, which have all the flags that compile
# and link C, C++ and Fortran for the GPUs in OmpDevice_NVPTX_ARCH and OmpDevice_AMDGPU_ARCH.
# With no components, it defines each target whose probe succeeds.

include("${CMAKE_CURRENT_LIST_DIR}/OmpDeviceTargets.cmake")

if(OmpDevice_FIND_COMPONENTS)
  _ompdevice_find_package(OmpDevice "OmpDevice::" ${OmpDevice_FIND_COMPONENTS})
else()
  _ompdevice_find_package(OmpDevice "OmpDevice::" NVPTX AMDGPU)
endif()
