// The system's assert.h, after which a kernel file's `assert` may also take a format and values.
// Like that file, this one may be included many times.
#include_next <assert.h>

#if defined(ascendc_assert) && !defined(NDEBUG)
#undef assert
#define assert ascendc_assert
#endif
