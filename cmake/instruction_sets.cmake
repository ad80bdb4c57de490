# Compiles the kernels once for each instruction set, and tells the C++ which sets there are.

# add_instruction_set(<name> PRIMITIVES <header in src/simd> VECTOR_BYTES <n>
#                     [NEEDS <x86 extension>...] [OPTIONS <compiler option>...])
#
# Each extension is both switched on for the compiler and asked of the processor at import, so the
# two cannot disagree.
function(add_instruction_set name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PRIMITIVES;VECTOR_BYTES" "NEEDS;OPTIONS")
  if(NARROWFLOAT_ONLY AND NOT name IN_LIST NARROWFLOAT_ONLY)
    return()
  endif()
  list(TRANSFORM arg_NEEDS PREPEND -m OUTPUT_VARIABLE extension_options)

  add_library(kernels_${name} STATIC ${kernels_sources})
  set_target_properties(kernels_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_precompile_headers(kernels_${name} PRIVATE ${usual_headers} <simd/simd.hpp>)
  # Link-time optimization would merge functions before they can be kept apart.
  target_compile_options(kernels_${name} PRIVATE ${extension_options} ${arg_OPTIONS} -fno-lto)
  # Clang warns that another set would pass a pair of vectors differently. No such call leaves a set.
  target_compile_options(kernels_${name} PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-psabi>)
  target_compile_definitions(kernels_${name} PRIVATE
    NARROWFLOAT_TARGET=${name}
    NARROWFLOAT_PRIMITIVES="simd/${arg_PRIMITIVES}"
    NARROWFLOAT_VECTOR_BYTES=${arg_VECTOR_BYTES})
  if(arg_NEEDS)
    link_kept_apart(${name})
  else()
    target_link_libraries(_narrowfloat PRIVATE kernels_${name})
  endif()

  set(is_supported true)
  foreach(extension IN LISTS arg_NEEDS)
    if(extension STREQUAL f16c)
      string(APPEND is_supported " && has_f16c()")  # see runtime/processor/dispatch.cpp
    else()
      string(APPEND is_supported " && __builtin_cpu_supports(\"${extension}\")")
    endif()
  endforeach()
  set(instruction_sets "${instruction_sets} \\\n  X(${name}, ${is_supported})" PARENT_SCOPE)
endfunction()

# Links a copy of the set's kernels that shares no function with the rest of the module.
function(link_kept_apart name)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/keep_apart.cmake)
  if(APPLE)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/kernels_${name}_apart.o)
    set(input $<TARGET_OBJECTS:kernels_${name}>)
    # Joining objects makes every hidden name local, so the module could not find hidden tables.
    set_target_properties(kernels_${name} PROPERTIES CXX_VISIBILITY_PRESET default)
    # The compiler runs the linker, because it knows how each Xcode's must be told the target.
    set(linker ${CMAKE_CXX_COMPILER})
    if(CMAKE_OSX_ARCHITECTURES)
      list(APPEND linker -arch ${CMAKE_OSX_ARCHITECTURES})
    endif()
    if(CMAKE_OSX_DEPLOYMENT_TARGET)
      list(APPEND linker -mmacosx-version-min=${CMAKE_OSX_DEPLOYMENT_TARGET})
    endif()
    if(CMAKE_OSX_SYSROOT)
      list(APPEND linker -isysroot ${CMAKE_OSX_SYSROOT})
    endif()
    set(tool "-DAPPLE_LINKER=${linker}")
  else()
    set(output ${CMAKE_CURRENT_BINARY_DIR}/kernels_${name}_apart.a)
    set(input $<TARGET_FILE:kernels_${name}>)
    set(tool -DOBJCOPY=${CMAKE_OBJCOPY})
  endif()
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DINPUT=${input}" -DOUTPUT=${output} -DNM=${CMAKE_NM}
            "${tool}" -P ${script}
    DEPENDS kernels_${name} ${script}
    VERBATIM)
  add_custom_target(kernels_${name}_apart DEPENDS ${output})
  add_dependencies(_narrowfloat kernels_${name}_apart)
  target_link_libraries(_narrowfloat PRIVATE ${output})
endfunction()

# Call this after the last add_instruction_set.
function(write_instruction_sets header)
  file(CONFIGURE OUTPUT ${header} @ONLY CONTENT [[
// Written by CMake. X(name, whether this processor runs it) for each set, slowest first.
#pragma once
#define NARROWFLOAT_FOR_EACH_ISA(X)@instruction_sets@
]])
endfunction()
