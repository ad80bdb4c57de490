# The module, in the order of its layers. Most of the time for a small file goes into parsing its
# headers, so the usual ones are precompiled.
set(usual_headers <algorithm> <cmath> <optional> <span> <string_view>
                  <narrowfloat/codec.hpp> <narrowfloat/formats.hpp>)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang") # it may declare va_list twice after a precompiled header
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()
foreach(folder kernels runtime numpy module)
  file(GLOB_RECURSE ${folder}_sources CONFIGURE_DEPENDS ${folder}/*.cpp)
endforeach()

# The layouts that have no product kernel of their own are tiny, so they are compiled as one file.
file(GLOB small_layouts CONFIGURE_DEPENDS kernels/blocks/layouts/*.cpp)
list(FILTER small_layouts EXCLUDE REGEX "/(e2m1|fp8|integers|q4_0|q4_k|q8_0)\\.cpp$")
set_source_files_properties(${small_layouts} PROPERTIES UNITY_GROUP small_layouts)

add_library(runtime OBJECT ${runtime_sources})
target_link_libraries(runtime PRIVATE Threads::Threads)
target_precompile_headers(runtime PRIVATE ${usual_headers} <atomic> <functional> <memory> <vector>)

# pip installs NumPy and pybind11 in a new place for each build. A copy of their headers keeps its
# path and its dates, so a second build has nothing to compile.
set(copied_headers ${PROJECT_BINARY_DIR}/copied_headers)
foreach(root IN LISTS Python_NumPy_INCLUDE_DIRS pybind11_INCLUDE_DIR)
  file(GLOB_RECURSE headers RELATIVE ${root} ${root}/numpy/*.h ${root}/pybind11/*.h)
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH folder)
    file(MAKE_DIRECTORY ${copied_headers}/${folder})
    file(COPY_FILE ${root}/${header} ${copied_headers}/${header} ONLY_IF_DIFFERENT)
  endforeach()
endforeach()

add_library(python_headers INTERFACE)
target_include_directories(python_headers SYSTEM INTERFACE ${copied_headers} ${Python_INCLUDE_DIRS})
target_compile_definitions(python_headers INTERFACE PY_SSIZE_T_CLEAN
  $<TARGET_PROPERTY:Python::Module,INTERFACE_COMPILE_DEFINITIONS>
  # Python 3.11's headers work this out only for Microsoft's compiler.
  $<$<BOOL:${WIN32}>:MS_WIN64=>)

add_library(numpy OBJECT ${numpy_sources})
target_link_libraries(numpy PRIVATE python_headers)
target_precompile_headers(numpy PRIVATE <numpy/api.hpp> ${usual_headers} <atomic> <functional> <vector>)
# This file defines NumPy's table of functions, so it reads api.hpp in another way.
set_source_files_properties(numpy/setup.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# pybind11 is slow to compile, so its files are joined into one. They hold no hot loop.
add_library(bindings OBJECT ${module_sources})
set_target_properties(bindings PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(bindings PRIVATE python_headers)
target_compile_options(bindings PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_definitions(bindings PRIVATE
  NARROWFLOAT_VERSION="${SKBUILD_PROJECT_VERSION_FULL}"
  NARROWFLOAT_COMPILER="${compiler}")

# The bindings come last, because a linker keeps the first copy of an inline function.
Python_add_library(_narrowfloat MODULE WITH_SOABI
  $<TARGET_OBJECTS:runtime> $<TARGET_OBJECTS:numpy> $<TARGET_OBJECTS:bindings>)
set_target_properties(_narrowfloat PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(_narrowfloat PRIVATE Threads::Threads)
install(TARGETS _narrowfloat DESTINATION narrowfloat)
if(WIN32)
  # With the C++ runtime inside it, the module needs no DLL but those of Windows and Python. GNU ld
  # would drop the unwind tables of the functions that keep_apart.cmake renames.
  target_link_options(_narrowfloat PRIVATE -static -fuse-ld=lld)
elseif(APPLE)
  # Some kernels cannot be compiled as hidden there (see link_kept_apart), so the linker hides
  # every C++ name.
  target_link_options(_narrowfloat PRIVATE LINKER:-unexported_symbol,__Z*)
endif()

include(../cmake/instruction_sets.cmake)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" targets_x86_64)
check_cxx_symbol_exists(__aarch64__ "" targets_aarch64)

# The only list of instruction sets, slowest first. The last that the processor runs is chosen.
# Features such as BF16 are not sets: see simd/features.hpp.
add_instruction_set(generic PRIMITIVES generic.hpp VECTOR_BYTES 16)
if(targets_x86_64)
  set(avx2_needs avx2 fma f16c bmi2)
  add_instruction_set(avx2 PRIMITIVES avx2.hpp VECTOR_BYTES 32 NEEDS ${avx2_needs})
  # GCC 12 takes the deliberately undefined operands inside its own intrinsics for mistakes.
  add_instruction_set(avx512 PRIMITIVES avx512.hpp VECTOR_BYTES 64
    NEEDS ${avx2_needs} avx512f avx512bw avx512dq avx512vl
    OPTIONS -mprefer-vector-width=512 -Wno-uninitialized
            $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
elseif(targets_aarch64)
  # GCC moves loads so far ahead that a product's sums no longer fit in the registers.
  add_instruction_set(neon PRIMITIVES neon.hpp VECTOR_BYTES 16
    OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
write_instruction_sets(${PROJECT_BINARY_DIR}/generated/instruction_sets.hpp)

# Each file there defines the block layout <file>_layout.
file(GLOB layouts CONFIGURE_DEPENDS kernels/blocks/layouts/*.cpp)
list(TRANSFORM layouts REPLACE "^.*/(.+)\\.cpp$" "X(\\1)")
list(JOIN layouts " " layouts)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/block_layouts.hpp
  CONTENT "#define NARROWFLOAT_FOR_EACH_LAYOUT(X) ${layouts}\n")
