#include "stacks/kernel_names.h"

#include <stdio.h>
#include <string.h>

#include "stacks/ranges.h"

#define KERNEL_MODULE "[kernel]"

/* The file gives no sizes. A symbol ends at the next of its module, or else at most this far on. */
#define LAST_SYMBOL_SIZE 4096

struct kernel_names {
    struct stack_pool *pool;
    const char *path;
    bool loaded;
    range_list ranges; /* to offsets in `text` */
    VEC(char) text;    /* "name" or "name\t[module]", each terminated */
    struct map frames;
};

struct kernel_names *kernel_names_new(struct stack_pool *pool, const char *path)
{
    struct kernel_names *names = xcalloc(1, sizeof(*names));

    names->pool = pool;
    names->path = path;
    return names;
}

void kernel_names_free(struct kernel_names *names)
{
    if (!names)
        return;
    vec_free(&names->ranges);
    vec_free(&names->text);
    map_free(&names->frames, NULL);
    free(names);
}

/* "ADDRESS TYPE NAME". Returns false if it is out of order. */
static bool add_line(struct kernel_names *names, char *line)
{
    u64 address = strtoull(line, &line, 16);
    size_t count = names->ranges.count;
    size_t size;

    if (!address || strnlen(line, 4) < 4 || !strchr("tTwW", line[1]) ||
        strncmp(line + 3, "__pfx_", 6) == 0)
        return true;
    line += 3;
    size = strcspn(line, "\n") + 1;
    line[size - 1] = 0;
    ranges_add(&names->ranges, address, 0, names->text.count);
    vec_reserve(&names->text, names->text.count + size);
    memcpy(names->text.items + names->text.count, line, size);
    names->text.count += size;
    return !count || names->ranges.items[count - 1].start <= address;
}

static void load(struct kernel_names *names)
{
    FILE *file = fopen(names->path, "re");
    size_t capacity = 0;
    char *line = NULL;
    bool sorted = true;

    names->loaded = true;
    while (file && getline(&line, &capacity, file) > 0)
        sorted &= add_line(names, line);
    free(line);
    if (file)
        fclose(file);
    if (!sorted)
        ranges_sort(&names->ranges);
    if (!names->ranges.count)
        log_note("kernel frames have no names: %s shows addresses only with CAP_SYSLOG, and with "
                 "kernel.kptr_restrict below 2",
                 names->path);
}

static const char *module_of(const char *entry)
{
    const char *tab = strchr(entry, '\t');

    return tab ? tab + 1 : KERNEL_MODULE;
}

static const char *find_entry(const struct kernel_names *names, u64 address)
{
    const struct range *range = ranges_before(&names->ranges, address);
    const char *entry;

    if (!range)
        return NULL;
    entry = names->text.items + range->value;
    /* The marks at the end of the kernel's text. */
    if (strcmp(entry, "_etext") == 0 || strcmp(entry, "_einittext") == 0)
        return NULL;
    if (address - range->start < LAST_SYMBOL_SIZE)
        return entry;
    if (range + 1 == names->ranges.items + names->ranges.count ||
        strcmp(module_of(entry), "[bpf]") == 0)
        return NULL;
    return strcmp(module_of(entry), module_of(names->text.items + range[1].value)) ? NULL : entry;
}

const struct frame *kernel_frame(struct kernel_names *names, u64 address)
{
    const struct frame *known = map_get(&names->frames, address);
    /* An address would give away where the kernel was loaded, so code without a name has none. */
    struct frame frame = {KERNEL_MODULE, KERNEL_MODULE, .kind = FRAME_KERNEL};
    const char *entry;
    char name[512];

    if (LIKELY(known))
        return known;
    if (!names->loaded)
        load(names);
    entry = find_entry(names, address);
    if (entry) {
        snprintf(name, sizeof(name), "%.*s", (int)strcspn(entry, "\t"), entry);
        frame.name = name;
        frame.module = module_of(entry);
    }
    known = pool_frame(names->pool, &frame);
    map_put(&names->frames, address, (void *)known);
    return known;
}
