cmake_minimum_required(VERSION 3.21)
project(narrowfloat VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

include(cmake/compilers.cmake)

option(NARROWFLOAT_WERROR "Treat compiler warnings as errors" OFF)
set(NARROWFLOAT_ONLY "" CACHE STRING "Build only these instruction sets, for work on this machine")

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

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
file(GLOB_RECURSE common_sources CONFIGURE_DEPENDS src/module/*.cpp src/runtime/*.cpp src/numpy/*.cpp)

Python_add_library(_narrowfloat MODULE WITH_SOABI ${common_sources})
target_link_libraries(_narrowfloat PRIVATE pybind11::headers Python::NumPy Threads::Threads)
target_compile_definitions(_narrowfloat PRIVATE
  PY_SSIZE_T_CLEAN
  NARROWFLOAT_VERSION="${SKBUILD_PROJECT_VERSION_FULL}"
  NARROWFLOAT_COMPILER="${compiler}")
if(WIN32)
  # Python 3.11's headers work this out only for Microsoft's compiler.
  target_compile_definitions(_narrowfloat PRIVATE MS_WIN64=)
  # With the C++ runtime inside it, the module needs no DLL but those of Windows and Python. GNU ld
  # would drop the unwind tables of the functions that keep_apart.cmake renames.
  target_link_options(_narrowfloat PRIVATE -static -fuse-ld=lld)
elseif(APPLE)
  # Some kernels cannot be compiled as hidden there (see link_kept_apart), so the linker hides
  # every C++ name.
  target_link_options(_narrowfloat PRIVATE LINKER:-unexported_symbol,__Z*)
endif()

include(cmake/instruction_sets.cmake)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" targets_x86_64)
check_cxx_symbol_exists(__aarch64__ "" targets_aarch64)

# The only list of instruction sets, slowest first. The last that the processor runs is chosen.
# Features such as BF16 are not sets: see src/simd/features.hpp.
add_instruction_set(generic PRIMITIVES generic.hpp VECTOR_BYTES 16)
if(targets_x86_64)
  set(avx2_needs avx2 fma f16c bmi2)
  add_instruction_set(avx2 PRIMITIVES avx2.hpp VECTOR_BYTES 32 NEEDS ${avx2_needs})
  add_instruction_set(avx512 PRIMITIVES avx512.hpp VECTOR_BYTES 64
    NEEDS ${avx2_needs} avx512f avx512bw avx512dq avx512vl OPTIONS -mprefer-vector-width=512)
elseif(targets_aarch64)
  add_instruction_set(neon PRIMITIVES neon.hpp VECTOR_BYTES 16)
endif()
write_instruction_sets(generated/instruction_sets.hpp)

# Each file there defines the block layout <file>_layout.
file(GLOB layouts CONFIGURE_DEPENDS src/kernels/blocks/layouts/*.cpp)
list(TRANSFORM layouts REPLACE "^.*/(.+)\\.cpp$" "X(\\1)")
list(JOIN layouts " " layouts)
file(CONFIGURE OUTPUT generated/block_layouts.hpp
  CONTENT "#define NARROWFLOAT_FOR_EACH_LAYOUT(X) ${layouts}\n")

install(TARGETS _narrowfloat DESTINATION narrowfloat)
install(DIRECTORY include/ DESTINATION narrowfloat/include)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(narrowfloatConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/narrowfloatConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/narrowfloatConfigVersion.cmake
  DESTINATION narrowfloat/share/cmake/narrowfloat)
