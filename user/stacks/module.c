#include "stacks/module.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stacks/debug_info.h"
#include "stacks/demangle.h"
#include "stacks/files.h"
#include "stacks/symbols.h"

struct module {
    struct modules *owner;
    u64 key;
    char *path;
    u32 users;
    bool recently_used;
    bool is_go;
    struct elf_file file;
    range_list code; /* from offsets in the file to the address of the first */

    /* Read when the first address is looked up. */
    bool loaded;
    struct elf_file debug_file;
    struct cfi *cfi;
    struct debug_info *debug_info;
    struct map sites;

    /* Read when the first name is needed. */
    bool has_symbols;
    struct symbols symbols;
};

struct modules {
    struct stack_pool *pool;
    struct map by_key;
    int own_root;
};

struct modules *modules_new(struct stack_pool *pool)
{
    struct modules *modules = xcalloc(1, sizeof(*modules));

    modules->pool = pool;
    modules->own_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return modules;
}

static void site_free(void *value)
{
    struct site *site = value;

    free(site->code);
    free(site->frames);
    free(site);
}

static void module_free(void *value)
{
    struct module *module = value;

    map_free(&module->sites, site_free);
    debug_info_close(module->debug_info);
    symbols_free(&module->symbols);
    cfi_close(module->cfi);
    elf_file_close(&module->debug_file);
    elf_file_close(&module->file);
    vec_free(&module->code);
    free(module->path);
    free(module);
}

void modules_free(struct modules *modules)
{
    if (!modules)
        return;
    map_free(&modules->by_key, module_free);
    handle_close(modules->own_root);
    free(modules);
}

/* A file that is rewritten in place is another module. So is one under another name. */
static u64 file_key(int handle, const char *path)
{
    struct stat status = {0};

    if (handle >= 0 && fstat(handle, &status))
        status.st_ino = 0;
    const u64 parts[] = {
        status.st_dev,          status.st_ino,
        status.st_size,         status.st_mtim.tv_sec,
        status.st_mtim.tv_nsec, hash_bytes(basename(path), strlen(basename(path)))};

    return hash_bytes(parts, sizeof(parts));
}

static void find_code(struct module *module)
{
    GElf_Phdr segment;
    GElf_Shdr header;

    for (int i = 0; gelf_getphdr(module->file.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            ranges_add(&module->code, segment.p_offset, segment.p_offset + segment.p_filesz,
                       segment.p_vaddr);
    module->is_go = elf_section_named(module->file.elf, ".go.buildinfo", &header) != NULL;
}

struct module *module_get(struct modules *modules, int handle, const char *path)
{
    u64 key = file_key(handle, path);
    struct module *module = map_get(&modules->by_key, key);
    struct elf_file file;

    if (module) {
        handle_close(handle);
    } else {
        if (handle < 0 ? strcmp(path, "[vdso]") != 0 || !elf_file_open_vdso(&file)
                       : !elf_file_open(&file, handle_open(handle)))
            return NULL;
        module = xcalloc(1, sizeof(*module));
        *module =
            (struct module){.owner = modules, .key = key, .path = xstrdup(path), .file = file};
        find_code(module);
        map_put(&modules->by_key, key, module);
    }
    module->users++;
    return module;
}

void module_put(struct module *module)
{
    if (!module)
        return;
    module->users--;
    module->recently_used = true;
}

void modules_trim(struct modules *modules)
{
    VEC(u64) idle = {0};

    map_for_each (entry, &modules->by_key) {
        struct module *module = entry->value;

        if (!module->users && !module->recently_used)
            *vec_add(&idle) = module->key;
        module->recently_used = false;
    }
    vec_for_each (key, &idle)
        module_free(map_remove(&modules->by_key, *key));
    vec_free(&idle);
}

bool module_bias(const struct module *module, u64 start, u64 offset, u64 *bias)
{
    u64 page_mask = ~((u64)getpagesize() - 1);

    vec_for_each (segment, &module->code) {
        if (offset >= (segment->start & page_mask) && offset < segment->end) {
            *bias = start - offset + segment->start - segment->value;
            return true;
        }
    }
    return false;
}

static void load(struct module *module, int root)
{
    const struct debug_roots roots = {root, module->owner->own_root};
    Elf *elf = module->file.elf;
    GElf_Shdr header;

    module->loaded = true;
    module->cfi = cfi_open(elf);
    elf_hold(elf);
    if (!elf_section_named(elf, ".debug_info", &header) &&
        debug_file_find(&module->debug_file, elf, module->path, &roots))
        elf = module->debug_file.elf;
    module->debug_info = debug_info_open(elf, module->path, &roots);
}

/* With no symbol, the name is NULL and the start is `table_start`, which may be 0. */
static struct symbol find_function(struct module *module, u64 address, u64 table_start)
{
    struct symbol symbol = {NULL, table_start};

    if (!module->has_symbols) {
        symbols_read(&module->symbols, module->file.elf, module->debug_file.elf);
        module->has_symbols = true;
    }
    symbols_find(&module->symbols, address, table_start, &symbol);
    return symbol;
}

/* Code without a name goes by the start of its function where that is known, to keep it whole. */
static const struct frame *make_frame(const struct module *module, const struct source_place *place,
                                      enum frame_kind kind, u64 address)
{
    char name[MAX_NAME];
    struct frame frame = {name, basename(module->path), place->file, place->line, kind, 0};

    if (place->function && *place->function)
        demangle(place->function, name);
    else
        snprintf(name, sizeof(name), "%s+0x%llx", frame.module, address);
    return pool_frame(module->owner->pool, &frame);
}

/* Zeros where there is no code. What is read may begin before a segment and end after it. */
static void read_code(const struct module *module, u64 address, u8 *code, size_t size)
{
    memset(code, 0, size);
    vec_for_each (segment, &module->code) {
        if (address + size - segment->value < segment->end - segment->start + size) {
            elf_file_read(&module->file, segment->start + address - segment->value, code, size);
            return;
        }
    }
}

/* A function in assembly may have a suffix for its calling convention. */
static bool is_go_function(const struct module *module, const char *symbol, const char *name)
{
    size_t length = strlen(name);

    return module->is_go && symbol && strncmp(symbol, name, length) == 0 &&
           (!symbol[length] || strcmp(symbol + length, ".abi0") == 0);
}

static void examine_function(struct module *module, u64 address, const u8 *at_pc,
                             struct site_code *code)
{
    struct symbol function = find_function(module, address, 0);
    struct code_view view = {.into_function = address - function.start};
    u8 at_start[CODE_FROM_START];

    code->function_start = function.start;
    code->is_entry = is_go_function(module, function.name, "runtime.goexit") ||
                     is_go_function(module, function.name, "runtime.mstart");
    code->changes_stack = is_go_function(module, function.name, "runtime.systemstack");
    if (function.start) {
        read_code(module, function.start, at_start, sizeof(at_start));
        view.at_start = at_start;
    }
    code->calling = machine_frame_shape(&view);
    view.at_pc = at_pc;
    code->interrupted = machine_frame_shape(&view);
}

const struct site_code *site_code(struct site *site)
{
    u8 near[2 * CODE_NEAR];

    if (LIKELY(site->code))
        return site->code;
    site->code = xcalloc(1, sizeof(*site->code));
    read_code(site->module, site->address - CODE_NEAR, near, sizeof(near));
    site->code->ends_call = machine_is_call(near + 1, site->address + 1, &site->code->callee);
    if (!site->row)
        examine_function(site->module, site->address, near + CODE_NEAR, site->code);
    return site->code;
}

static struct site_frames *make_frames(const struct site *site)
{
    struct module *module = site->module;
    u64 address = site->address;
    u64 start = site->row ? cfi_function_start(module->cfi, address) : 0;
    struct source_place places[MAX_INLINE_DEPTH];
    struct site_frames *made;
    struct symbol function;
    int count;

    /* No call precedes the code that a handler returns to, so its table begins a byte early. */
    if (site->row && cfi_is_signal_frame(site->row) && start == address)
        start = ++address;
    count = debug_info_find(module->debug_info, address, places);
    function = find_function(module, address, start);
    if (function.name)
        places[count - 1].function = function.name;
    made = xcalloc(1, sizeof(*made) + count * sizeof(void *));
    made->count = count;
    for (int i = 0; i < count; i++)
        made->frames[i] =
            make_frame(module, &places[i], i + 1 < count ? FRAME_INLINED : FRAME_NATIVE,
                       function.start ? function.start : address);
    return made;
}

const struct site_frames *site_frames(struct site *site)
{
    if (UNLIKELY(!site->frames))
        site->frames = make_frames(site);
    return site->frames;
}

struct site *module_site(struct module *module, u64 address, int root)
{
    struct site *site = map_get(&module->sites, address);

    if (LIKELY(site))
        return site;
    if (!module->loaded)
        load(module, root);
    site = xcalloc(1, sizeof(*site));
    *site = (struct site){cfi_find(module->cfi, address), module, address};
    map_put(&module->sites, address, site);
    return site;
}

u64 module_symbol(struct module *module, const char *name, int root)
{
    u64 address = symbol_address(module->file.elf, name);

    if (!address && !module->loaded)
        load(module, root);
    if (!address && module->debug_file.elf)
        address = symbol_address(module->debug_file.elf, name);
    return address;
}

bool module_is_go(const struct module *module)
{
    return module->is_go;
}
