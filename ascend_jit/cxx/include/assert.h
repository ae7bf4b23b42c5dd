// The system's assert.h, after which a kernel file's `assert` may also take a format and values.
// Like that file, this one may be included many times.
#include_next <assert.h>

#ifdef ascendc_assert
#undef assert
#ifdef NDEBUG
#define assert(...) static_cast<void>(0)
#else
#define assert ascendc_assert
#endif
#endif
