# Stops a build for a macOS whose C++ library cannot print floats. The compiler is asked, because it
# chooses the version itself when none is set: that of the Mac that it runs on.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <charconv>
  int main() {
    char text[8];
    return std::to_chars(text, text + 8, 0.5, std::chars_format::scientific).ptr == text;
  }]] can_print_floats)
if(NOT can_print_floats)
  unset(can_print_floats CACHE)  # so that a kept build folder asks again
  message(FATAL_ERROR "narrowfloat needs std::to_chars for floats, which came with macOS 13.3. "
                      "Build with MACOSX_DEPLOYMENT_TARGET=13.3, or a later version.")
endif()
