/* The text of a perf-PID.map, in two pieces; and the same bytes as a symbol. */
#include <stdint.h>
#include <string.h>

#include "stacks/demangle.h"
#include "stacks/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct jit_map *map = jit_map_new();
    char name[MAX_NAME];

    jit_map_parse(map, (const char *)data, size / 2);
    jit_map_parse(map, (const char *)data + size / 2, size - size / 2);
    for (const char *line = text; line && *line; line = strchr(line + 1, '\n')) {
        const char *found = jit_map_find(map, strtoull(line, NULL, 16));

        if (found && (!*found || strlen(found) >= MAX_NAME || strchr(found, '\n')))
            abort();
    }
    demangle(text, name);
    jit_map_free(map);
    free(text);
    return 0;
}
