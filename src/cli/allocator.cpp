// A graph is millions of small objects, and mimalloc takes a third off the time. Only the program uses it: the library
// leaves its caller's allocator alone, and the address sanitizer needs its own.
#ifndef __SANITIZE_ADDRESS__
#include <mimalloc.h>

#include <new>

// Not mimalloc's own operators, which abort when memory runs out. The forms for arrays and without exceptions call
// these.
void* operator new(std::size_t bytes) {
  if (void* memory = mi_malloc(bytes)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { mi_free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { mi_free(memory); }
#endif
