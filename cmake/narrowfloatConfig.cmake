# find_package(narrowfloat CONFIG) gives the header-only target narrowfloat::narrowfloat.
if(NOT TARGET narrowfloat::narrowfloat)
  get_filename_component(narrowfloat_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(narrowfloat::narrowfloat INTERFACE IMPORTED)
  set_target_properties(narrowfloat::narrowfloat PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${narrowfloat_INCLUDE_DIR}"
    INTERFACE_COMPILE_FEATURES cxx_std_20)
endif()
