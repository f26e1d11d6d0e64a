// A graph is millions of small objects, and mimalloc takes a third off the time. Only the program uses it: the library
// leaves its caller's allocator alone, and the address sanitizer needs its own.
#ifndef __SANITIZE_ADDRESS__
#include <mimalloc-new-delete.h>
#endif
