/* HotSpot as a runtime of the unwinder: getting ready, and keeping the caches within bounds. */
#include <errno.h>
#include <string.h>

#include "jvm/hotspot/code_cache.h"
#include "jvm/hotspot/unwind.h"

#define MOST_CACHED_BYTES (16 << 20)

struct hotspot {
    struct runtime runtime;
    int pid;
    enum layout_result layout;
    u64 tried_epoch;
    struct jvm jvm;
};

static void empty_caches(struct jvm *jvm)
{
    map_free(&jvm->blobs, free);
    map_free(&jvm->sites, free);
    map_free(&jvm->methods, free);
    map_free(&jvm->strings, intern_free);
    jvm->cached_bytes = 0;
}

/* The library is mapped well before its tables are filled and its code heaps made. */
static bool get_ready(struct hotspot *hotspot)
{
    struct jvm *jvm = &hotspot->jvm;
    char why[128];

    if (hotspot->tried_epoch == jvm->target.epoch)
        return false;
    hotspot->tried_epoch = jvm->target.epoch;
    if (hotspot->layout == LAYOUT_NOT_YET) {
        hotspot->layout = layout_read(&jvm->layout, &jvm->target, &jvm->symbols, why, sizeof(why));
        if (hotspot->layout == LAYOUT_UNKNOWN)
            log_note("process %d gets no Java frames, only native ones: %s; HotSpot of JDK %d to "
                     "%d is known",
                     hotspot->pid, why, OLDEST_JDK, NEWEST_JDK);
    }
    return hotspot->layout == LAYOUT_KNOWN && code_cache_load(jvm);
}

static enum step hotspot_step(struct runtime *runtime, struct cursor *cursor,
                              const struct stack_bytes *stack, frame_taker *take, void *context)
{
    struct hotspot *hotspot = (struct hotspot *)runtime;
    struct jvm *jvm = &hotspot->jvm;

    target_serve(&jvm->target, stack);
    if ((!jvm->heap_count && !get_ready(hotspot)) || !code_cache_holds(jvm, cursor->pc))
        return STEP_NOT_MINE;
    if (jvm->cached_bytes > MOST_CACHED_BYTES)
        empty_caches(jvm);
    return unwind_step(jvm, cursor, stack, take, context);
}

static void hotspot_free(struct runtime *runtime)
{
    struct hotspot *hotspot = (struct hotspot *)runtime;

    empty_caches(&hotspot->jvm);
    target_close(&hotspot->jvm.target);
    free(hotspot);
}

struct runtime *hotspot_open(const struct runtime_module *module)
{
    struct hotspot *hotspot;
    struct symbols symbols;
    int error;

    if (!layout_find_symbols(module, &symbols))
        return NULL;
    hotspot = xcalloc(1, sizeof(*hotspot));
    hotspot->runtime = (struct runtime){.step = hotspot_step, .free = hotspot_free};
    hotspot->pid = module->pid;
    hotspot->layout = LAYOUT_NOT_YET;
    hotspot->jvm.symbols = symbols;
    error = target_open(&hotspot->jvm.target, module->pid);
    if (!error)
        return &hotspot->runtime;
    if (error != -ENOENT && error != -ESRCH)
        log_note("process %d gets no Java frames, only native ones: cannot read its memory: %s%s",
                 module->pid, strerror(-error), error == -EACCES ? "; run as root" : "");
    hotspot_free(&hotspot->runtime);
    return NULL;
}
