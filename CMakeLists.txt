cmake_minimum_required(VERSION 3.21)
project(narrowfloat VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

option(NARROWFLOAT_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# None of these changes a result. Flags are judged from values, never read from the processor, so
# the compiler may speculate; and it may not fuse a * b + c, which would differ by processor.
add_compile_options(-Wall -Wextra -fno-math-errno -fno-trapping-math -ffp-contract=off
                    $<$<BOOL:${NARROWFLOAT_WERROR}>:-Werror>)
include_directories(include src)

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
file(GLOB_RECURSE common_sources CONFIGURE_DEPENDS src/module/*.cpp src/runtime/*.cpp src/numpy/*.cpp)

Python_add_library(_narrowfloat MODULE WITH_SOABI ${common_sources})
target_link_libraries(_narrowfloat PRIVATE pybind11::headers Python::NumPy Threads::Threads)
target_compile_definitions(_narrowfloat PRIVATE
  PY_SSIZE_T_CLEAN
  NARROWFLOAT_VERSION="${SKBUILD_PROJECT_VERSION_FULL}"
  NARROWFLOAT_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# Compiles the kernels for one instruction set. Call it for the oldest first: of an inline function
# that several objects share, the linker keeps the first copy, which must run wherever any does.
function(add_kernels target primitives vector_bytes)
  add_library(kernels_${target} OBJECT ${kernel_sources})
  target_compile_options(kernels_${target} PRIVATE ${ARGN})
  target_compile_definitions(kernels_${target} PRIVATE
    NARROWFLOAT_TARGET=${target}
    NARROWFLOAT_PRIMITIVES="simd/${primitives}.hpp"
    NARROWFLOAT_VECTOR_BYTES=${vector_bytes})
  target_link_libraries(_narrowfloat PRIVATE $<TARGET_OBJECTS:kernels_${target}>)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" targets_x86_64)
check_cxx_symbol_exists(__aarch64__ "" targets_aarch64)

add_kernels(generic generic 16)
if(targets_x86_64)
  set(avx2 -mavx2 -mfma -mf16c -mbmi2)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
  add_kernels(avx2 avx2 32 ${avx2})
  add_kernels(avx512bw avx512 64 ${avx512})
  add_kernels(avx512 avx512 64 ${avx512} -mavx512vbmi -mavx512bf16)
elseif(targets_aarch64)
  add_kernels(neon neon 16)
endif()

install(TARGETS _narrowfloat DESTINATION narrowfloat)
install(DIRECTORY include/ DESTINATION narrowfloat/include)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(narrowfloatConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/narrowfloatConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/narrowfloatConfigVersion.cmake
  DESTINATION narrowfloat/share/cmake/narrowfloat)
