// Linked with -nostdlib: every conversion here is a call to the header's routines.
#include <narrowfloat/builtins.hpp>

using namespace narrowfloat::builtins;

namespace {

int first_failure() {
  for (unsigned code = 0; code < 0x7c00; ++code) {
    volatile _Float16 half = std::bit_cast<_Float16>(static_cast<std::uint16_t>(code));
    const unsigned field = code >> 10, significand = (code & 0x3ff) | (field ? 0x400 : 0);
    const double unit = 0x1p-24 * (1u << (field ? field - 1 : 0)), value = significand * unit;
    if (static_cast<float>(half) != value || static_cast<double>(half) != value) return 1;
    if (__gnu_h2f_ieee(static_cast<std::uint16_t>(code)) != value) return 2;

    const auto code_of = [](auto given) {
      volatile auto wide = given;
      return std::bit_cast<std::uint16_t>(static_cast<_Float16>(wide));
    };
    const double tie = value + unit / 2;
    const unsigned even = code + code % 2;
    if (code_of(static_cast<float>(tie)) != even || __gnu_f2h_ieee(static_cast<float>(tie)) != even)
      return 3;
    // Through float32 both of these would look like the tie.
    if (code_of(tie * (1 + 0x1p-40)) != code + 1 || code_of(tie * (1 - 0x1p-40)) != code) return 4;
  }
  if (std::bit_cast<std::uint16_t>(__truncsfbf2(1.01171875f)) != 0x3f82) return 5;
  if (__gnu_f2h_ieee(std::bit_cast<float>(0x7f800001)) != 0x7e00) return 6;
  return std::bit_cast<std::uint32_t>(__gnu_h2f_ieee(0x7c01)) == 0x7fc02000 ? 0 : 7;
}

}  // namespace

#ifdef __x86_64__
extern "C" [[gnu::force_align_arg_pointer]] void _start() {
  asm volatile("syscall" : : "a"(60), "D"(first_failure()));  // exit
}
#else
extern "C" void _start() {
  asm volatile("mov x0, %0\n mov x8, #93\n svc #0" : : "r"(long{first_failure()}));  // exit
}
#endif
