#include "jvm/ops/jvm_sites.h"

#include "op_messages.h"
#include "tidemark.skel.h"

enum function {
    SAFEPOINT_BEGIN = JVM_VARIABLES,
    SAFEPOINT_FINISH,
    SAFEPOINT_END, /* where the probe safepoint__end is, in a JDK that has it */
    COLLECTION_BEGIN,
    COLLECTION_END,
    COLLECTION_END_OLD,
    SYMBOLS,
};

static const char *const names[SYMBOLS] = {
    [JVM_BEGIN_NS] = "_ZN16SafepointTracing29_last_safepoint_begin_time_nsE",
    [JVM_REACHED_NS] = "_ZN16SafepointTracing28_last_safepoint_sync_time_nsE",
    [JVM_END_NS] = "_ZN16SafepointTracing27_last_safepoint_end_time_nsE",
    [JVM_TYPE] = "_ZN16SafepointTracing13_current_typeE",
    [JVM_NAMES] = "_ZN12VM_Operation6_namesE",
    [JVM_COUNT] = "_ZN20SafepointSynchronize13_safepoint_idE",
    [SAFEPOINT_BEGIN] = "_ZN20SafepointSynchronize5beginEv",
    [SAFEPOINT_FINISH] = "_ZN20SafepointSynchronize3endEv",
    [SAFEPOINT_END] = "_ZN14RuntimeService20record_safepoint_endEl",
    [COLLECTION_BEGIN] = "_ZN15GCMemoryManager8gc_beginEbbb",
    [COLLECTION_END] = "_ZN15GCMemoryManager6gc_endEbbbbN7GCCause5CauseEbPKc",
    [COLLECTION_END_OLD] = "_ZN15GCMemoryManager6gc_endEbbbbN7GCCause5CauseEb",
};

struct file {
    u64 key;
    struct symbol symbols[SYMBOLS];
    int layout; /* its index in the map, or -1 */
};

struct jvm_files {
    struct tidemark_bpf *bpf;
    VEC(struct file) known;
    struct jvm_layout layouts[MAX_JVM_LAYOUTS];
    u32 layout_count;
};

struct jvm_files *jvm_files_new(struct tidemark_bpf *bpf)
{
    struct jvm_files *files = xcalloc(1, sizeof(*files));

    files->bpf = bpf;
    return files;
}

void jvm_files_free(struct jvm_files *files)
{
    if (files)
        vec_free(&files->known);
    free(files);
}

/* Containers have many copies of one JDK, which share a layout. */
static int add_layout(struct jvm_files *files, const struct symbol *symbols)
{
    struct jvm_layout layout = {.types = (i64)(symbols[JVM_NAMES].size / sizeof(u64))};
    u32 index = 0;

    for (int i = 0; i < JVM_VARIABLES; i++) {
        if (!symbols[i].address || !symbols[SAFEPOINT_END].address)
            return -1;
        layout.offsets[i] = (i64)(symbols[i].address - symbols[SAFEPOINT_END].address);
    }
    while (index < files->layout_count && memcmp(&files->layouts[index], &layout, sizeof(layout)))
        index++;
    if (index < files->layout_count)
        return (int)index;
    if (index == MAX_JVM_LAYOUTS || bpf_map__update_elem(files->bpf->maps.jvm_layouts, &index,
                                                         sizeof(index), &layout, sizeof(layout), 0))
        return -1;
    files->layouts[files->layout_count++] = layout;
    return (int)index;
}

static const struct file *study(struct jvm_files *files, const struct binary *libjvm)
{
    vec_for_each (file, &files->known) {
        if (file->key == binary_key(libjvm))
            return file;
    }
    if (files->known.count == MAX_JVM_LAYOUTS)
        files->known.count = 0;

    struct file *file = vec_add(&files->known);

    file->key = binary_key(libjvm);
    binary_symbols(libjvm, names, file->symbols, SYMBOLS);
    file->layout = add_layout(files, file->symbols);
    return file;
}

/* An end is attached before its beginning, so that whatever is seen to begin is seen to end. */
static bool attach_safepoints(const struct tidemark_bpf *bpf, struct links *links,
                              const struct binary *libjvm, const struct file *file, bool from_birth)
{
    u64 begin = file->symbols[SAFEPOINT_BEGIN].address;

    if (file->layout >= 0) {
        links_add_function(links, bpf->progs.on_safepoint, libjvm,
                           file->symbols[SAFEPOINT_END].address, false,
                           file->layout | (from_birth ? COOKIE_FROM_BIRTH : 0));
    } else if (binary_probe(libjvm, "hs_private", "safepoint__end", NULL)) {
        links_add_probe(links, bpf->progs.on_safepoint_probe, libjvm, "hs_private",
                        "safepoint__end", OP_NEWS_SAFEPOINT_END);
        links_add_probe(links, bpf->progs.on_vm_operation, libjvm, "hotspot", "vmops__begin", 0);
        links_add_probe(links, bpf->progs.on_safepoint_probe, libjvm, "hs_private",
                        "safepoint__begin", OP_NEWS_SAFEPOINT_BEGIN);
    } else if (begin && file->symbols[SAFEPOINT_FINISH].address) {
        links_add_function(links, bpf->progs.on_safepoint_edge, libjvm,
                           file->symbols[SAFEPOINT_FINISH].address, true, OP_NEWS_SAFEPOINT_END);
        links_add_function(links, bpf->progs.on_safepoint_edge, libjvm, begin, false,
                           OP_NEWS_SAFEPOINT_BEGIN);
    } else {
        return false;
    }
    return true;
}

static void attach_collections(const struct tidemark_bpf *bpf, struct links *links,
                               const struct binary *libjvm, const struct file *file)
{
    u64 begin = file->symbols[COLLECTION_BEGIN].address;
    u64 end = file->symbols[COLLECTION_END].address | file->symbols[COLLECTION_END_OLD].address;

    if (binary_probe(libjvm, "hotspot", "mem__pool__gc__end", NULL)) {
        links_add_probe(links, bpf->progs.on_pool_probe, libjvm, "hotspot", "mem__pool__gc__end",
                        OP_NEWS_POOL_END);
        links_add_probe(links, bpf->progs.on_pool_probe, libjvm, "hotspot", "mem__pool__gc__begin",
                        OP_NEWS_POOL_BEGIN);
    } else if (begin && end) {
        links_add_function(links, bpf->progs.on_collection_edge, libjvm, end, false,
                           OP_NEWS_POOL_END);
        links_add_function(links, bpf->progs.on_collection_edge, libjvm, begin, false,
                           OP_NEWS_POOL_BEGIN);
    }
}

bool jvm_sites_attach(struct jvm_files *files, struct links *links, const struct binary *libjvm,
                      bool from_birth)
{
    const struct file *file = study(files, libjvm);

    if (!attach_safepoints(files->bpf, links, libjvm, file, from_birth))
        return false;
    attach_collections(files->bpf, links, libjvm, file);
    return true;
}
