/* Snappy 1.1.9 moves 64 bytes for each literal and match that it decodes, and means that to be
 * inlined. Built by GCC, it calls memmove instead, whose choice of method takes a tenth of a scan's
 * time. Where Snappy's archive is linked, --wrap=memmove brings those calls here. */
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
void *__real_memmove(void *to, const void *from, size_t size);
void *__wrap_memmove(void *to, const void *from, size_t size);

void *__wrap_memmove(void *to, const void *from, size_t size)
{
    char moved[64];
    if (size != sizeof moved) return __real_memmove(to, from, size);
    memcpy(moved, from, sizeof moved);
    return memcpy(to, moved, sizeof moved);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
