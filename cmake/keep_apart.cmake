# Copies the kernels of the instruction set NAME from INPUT to OUTPUT, so that they share no
# function with other code. The build runs this script.
#
# The kernels' own functions are in the namespace narrowfloat::NAME. But they also use inline
# functions from outside it, such as std::min or the codec's, and the compiler may emit a copy of
# each, in the set's instructions. A linker keeps any one copy of a name for the whole module: if it
# kept this one, an older processor would crash. So these copies become the set's own.
cmake_minimum_required(VERSION 3.21)

# The functions that `files` define under a name that other code might define too.
function(find_shared_functions result files)
  execute_process(COMMAND ${NM} ${files} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  # A number after the prefix marks the set-up of a sanitizer, which is welcome.
  if(symbols MATCHES "_GLOBAL__sub_I_[^0-9][^\n]*|__cxx_global_var_init")
    message(FATAL_ERROR "The ${NAME} kernels have code that would run at import, on any processor "
                        "(${CMAKE_MATCH_0}). Make their global variables constexpr.")
  endif()
  # T and W mark functions, and n the group in which GCC puts the variants of a constructor.
  string(REGEX MATCHALL " [TWn] _+Z[^\r\n]+" functions "${symbols}")
  list(TRANSFORM functions REPLACE "^ . " "")
  if(NOT functions MATCHES "built_for")
    message(FATAL_ERROR "${NM} shows no table of kernels in ${files}")
  endif()
  # A name is the set's own if it mentions the namespace, is a table's entry, or has the suffix.
  string(LENGTH ${NAME} length)
  list(FILTER functions EXCLUDE REGEX "11narrowfloat${length}${NAME}|9built_for|\\.${NAME}$")
  list(REMOVE_DUPLICATES functions)
  set(${result} "${functions}" PARENT_SCOPE)
endfunction()

find_shared_functions(shared "${INPUT}")
if(APPLE_LINKER)
  # Xcode has no objcopy, but its linker can join objects and make names local to the result.
  set(command ${APPLE_LINKER} -r -nostdlib -unexported_symbols_list ${OUTPUT}.names
              ${INPUT} -o ${OUTPUT})
elseif(OBJCOPY)
  list(TRANSFORM shared REPLACE "^(.+)$" "\\1 \\1.${NAME}")  # the old name and the new
  set(command ${OBJCOPY} --redefine-syms=${OUTPUT}.names ${INPUT} ${OUTPUT})
else()
  message(FATAL_ERROR "The build needs objcopy or llvm-objcopy; name one with CMAKE_OBJCOPY.")
endif()
file(WRITE ${OUTPUT}.names "")
foreach(line IN LISTS shared)
  file(APPEND ${OUTPUT}.names "${line}\n")
endforeach()
execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)

find_shared_functions(shared ${OUTPUT})
if(shared)
  file(REMOVE ${OUTPUT})
  message(FATAL_ERROR "The ${NAME} kernels still share these functions with code that must run on "
                      "older processors: ${shared}")
endif()
