/* Stands in for libFuzzer in an ordinary build: runs a target once on each file named. */
#include <glib.h>
#include <stdio.h>

#include "target.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *bytes;
        size_t size;
        (void)fprintf(stderr, "%s\n", argv[i]);
        if (!g_file_get_contents(argv[i], &bytes, &size, NULL)) return 1;
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
        g_free(bytes);
    }
    return argc < 2;
}
