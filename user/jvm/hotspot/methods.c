#include "jvm/hotspot/methods.h"

#include <stdio.h>
#include <string.h>

#include "jvm/hotspot/stream.h"

#define SYMBOL_SIZE 1024
#define EVERY_EPOCH (~0ULL)
#define HAS_LINE_TABLE 1
#define LONG_LINE_ENTRY 0xff

/* Cuts a longer one. */
static bool read_symbol(struct jvm *jvm, u64 symbol, char text[SYMBOL_SIZE])
{
    size_t length = target_number(&jvm->target, symbol + jvm->layout.symbol_length, sizeof(u16));

    length = min_i64(length, SYMBOL_SIZE - 1);
    text[length] = '\0';
    return length && target_read(&jvm->target, symbol + jvm->layout.symbol_body, text, length) &&
           strlen(text) == length;
}

/* The symbol of the pool's entry whose index lies at `index_address`. */
static bool read_pool_symbol(struct jvm *jvm, u64 pool, u64 index_address, char text[SYMBOL_SIZE])
{
    u64 index = target_number(&jvm->target, index_address, sizeof(u16));
    u64 entry = pool + jvm->layout.pool_size + index * sizeof(u64);

    return index && read_symbol(jvm, target_pointer(&jvm->target, entry), text);
}

/* A hidden class's name ends in its address, which would keep two runs from being compared. */
static void tidy_class_name(char *name)
{
    char *suffix = strrchr(name, '+');

    if (suffix && strncmp(suffix, "+0x", 3) == 0 &&
        !suffix[3 + strspn(suffix + 3, "0123456789abcdef")])
        *suffix = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
}

/* Memory of the class data archive is never given to another class. */
static bool is_archived(struct jvm *jvm, u64 address)
{
    return address >= target_pointer(&jvm->target, jvm->layout.archive_low) &&
           address < target_pointer(&jvm->target, jvm->layout.archive_high);
}

static bool read_method(struct jvm *jvm, u64 address, struct method *method)
{
    struct target *target = &jvm->target;
    const struct layout *layout = &jvm->layout;
    u64 constant = target_pointer(target, address + layout->method_constant);
    u64 pool = target_pointer(target, constant + layout->constant_pool);
    u64 class = target_pointer(target, pool + layout->pool_holder);
    char class_name[SYMBOL_SIZE], text[SYMBOL_SIZE], name[2 * SYMBOL_SIZE];

    if (!read_symbol(jvm, target_pointer(target, class + layout->class_name), class_name) ||
        !read_pool_symbol(jvm, pool, constant + layout->constant_name, text))
        return false;
    tidy_class_name(class_name);
    snprintf(name, sizeof(name), "%s.%s", class_name, text);
    *method = (struct method){
        .name = jvm_keep(jvm, name),
        .bytecodes = constant + layout->constant_size,
        .size = target_number(target, constant + layout->constant_code_size, sizeof(u16)),
        .has_lines = target_number(target, constant + layout->constant_flags, 1) & HAS_LINE_TABLE,
        .epoch = is_archived(jvm, address) ? EVERY_EPOCH : target->oldest_good_epoch,
    };
    if (read_pool_symbol(jvm, pool, pool + layout->pool_source_file, text))
        method->file = jvm_keep(jvm, text);
    return true;
}

/* Read again in each epoch: nothing tells that a class was unloaded and another took its place. */
const struct method *method_at(struct jvm *jvm, u64 address)
{
    struct method *method = map_get(&jvm->methods, address);
    struct method fresh;

    if (method && target_is_current(&jvm->target, method->epoch))
        return method;
    if (!read_method(jvm, address, &fresh))
        return jvm->target.gone ? method : NULL;
    if (!method) {
        method = xcalloc(1, sizeof(*method));
        map_put(&jvm->methods, address, method);
        jvm->cached_bytes += sizeof(*method);
    }
    *method = fresh;
    return method;
}

/* The table follows the bytecodes. Its entries are differences, and need not be in order. */
static i32 find_line(struct jvm *jvm, const struct method *method, u32 wanted)
{
    struct stream stream = {jvm, method->bytecodes + method->size};
    u32 index = 0, line = 0, best_index = 0, best_line = 0;

    for (u8 entry; (entry = stream_byte(&stream));) {
        index += entry == LONG_LINE_ENTRY ? stream_signed(&stream) : entry / 8U;
        line += entry == LONG_LINE_ENTRY ? stream_signed(&stream) : entry % 8U;
        if (index <= wanted && index >= best_index) {
            best_index = index;
            best_line = line;
        }
        if (index == wanted)
            break;
    }
    return stream.broken ? 0 : (u16)best_line;
}

struct frame method_frame(struct jvm *jvm, const struct method *method, u64 index,
                          enum frame_kind kind)
{
    if (!method)
        return (struct frame){.name = "[unknown Java method]", .kind = FRAME_UNKNOWN};
    return (struct frame){
        .name = method->name,
        .file = method->file,
        .line = method->has_lines && index < method->size ? find_line(jvm, method, index) : 0,
        .kind = kind,
        .java = 1,
    };
}
