// Ctrl-C, for work that runs long without the GIL.
#pragma once

namespace narrowfloat::numpy {

// Comes first, with the GIL.
void note_main_thread();

// Now and then, on Python's main thread, runs the handlers of any signals that have come. Throws
// PythonError if one raises. Needs no GIL, and is cheap enough to call after every microsecond.
void check_signals();

}  // namespace narrowfloat::numpy
