cmake_minimum_required(VERSION 3.21)
project(narrowfloat VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

include(cmake/compilers.cmake)

option(NARROWFLOAT_WERROR "Treat compiler warnings as errors" OFF)
set(NARROWFLOAT_ONLY "" CACHE STRING "Build only these instruction sets, such as avx2")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(APPLE)
  include(cmake/macos_version.cmake)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# None of these changes a result. Flags are judged from values, never read from the processor, so
# the compiler may speculate; and it may not fuse a * b + c, which would differ by processor.
add_compile_options(-Wall -Wextra -fno-math-errno -fno-trapping-math -ffp-contract=off
                    $<$<BOOL:${NARROWFLOAT_WERROR}>:-Werror>)
include_directories(include src ${CMAKE_CURRENT_BINARY_DIR}/generated)

# Each run of pip deletes the CMakeFiles folder of this directory. A subdirectory's objects survive.
add_subdirectory(src)

install(DIRECTORY include/ DESTINATION narrowfloat/include)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(narrowfloatConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/narrowfloatConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/narrowfloatConfigVersion.cmake
  DESTINATION narrowfloat/share/cmake/narrowfloat)
