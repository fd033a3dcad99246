#include "jvm/ops/binary.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "stacks/files.h"

#define NT_STAPSDT 3

bool binary_open(struct binary *binary, int handle)
{
    if (!elf_file_open(&binary->file, handle_open(handle)))
        return false;
    fstat(binary->file.fd, &binary->status);
    snprintf(binary->path, sizeof(binary->path), "/proc/self/fd/%d", binary->file.fd);
    return true;
}

void binary_close(struct binary *binary)
{
    elf_file_close(&binary->file);
}

int binary_handle(i32 pid, const char *path)
{
    char link[32];

    if (!pid)
        return open(path, O_PATH | O_CLOEXEC);
    snprintf(link, sizeof(link), "/proc/%d/root", pid);

    int root = open(link, O_PATH | O_CLOEXEC);
    int handle = handle_in_root(root, path);

    handle_close(root);
    return handle;
}

u64 binary_key(const struct binary *binary)
{
    const struct stat *status = &binary->status;
    const u64 facts[] = {status->st_dev, status->st_ino, status->st_size, status->st_ctim.tv_sec,
                         status->st_ctim.tv_nsec};

    return hash_bytes(facts, sizeof(facts));
}

typedef void symbol_taker(void *context, const char *name, const GElf_Sym *entry);

static void each_symbol(const struct binary *binary, symbol_taker *take, void *context)
{
    Elf *elf = binary->file.elf;
    GElf_Shdr header;
    GElf_Sym entry;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool is_table = gelf_getshdr(section, &header) &&
                        (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM);
        Elf_Data *table = is_table ? elf_section_data(section) : NULL;

        for (int index = 0; table && gelf_getsym(table, index, &entry); index++) {
            const char *name =
                entry.st_shndx ? elf_strptr(elf, header.sh_link, entry.st_name) : NULL;

            if (name)
                take(context, name, &entry);
        }
    }
}

struct symbol_search {
    const char *const *names;
    struct symbol *symbols;
    size_t count;
};

static void take_symbol(void *context, const char *name, const GElf_Sym *entry)
{
    struct symbol_search *search = context;

    for (size_t i = 0; i < search->count; i++) {
        if (!search->symbols[i].address && !strcmp(name, search->names[i]))
            search->symbols[i] = (struct symbol){entry->st_value, entry->st_size};
    }
}

void binary_symbols(const struct binary *binary, const char *const *names, struct symbol *symbols,
                    size_t count)
{
    memset(symbols, 0, count * sizeof(*symbols));
    each_symbol(binary, take_symbol, &(struct symbol_search){names, symbols, count});
}

u64 binary_offset(const struct binary *binary, u64 address)
{
    GElf_Phdr segment;

    for (int i = 0; address && gelf_getphdr(binary->file.elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    }
    return 0;
}

struct function_search {
    const struct binary *binary;
    const char *name;
    place_list *places;
};

static void take_function(void *context, const char *name, const GElf_Sym *entry)
{
    struct function_search *search = context;

    if (GELF_ST_TYPE(entry->st_info) != STT_FUNC || strcmp(name, search->name) != 0 ||
        search->places->count == MAX_PLACES)
        return;

    u64 offset = binary_offset(search->binary, entry->st_value);

    vec_for_each (place, search->places) {
        if (place->code == offset)
            return;
    }
    *vec_add(search->places) = (struct place){offset};
}

void binary_functions(const struct binary *binary, const char *name, place_list *places)
{
    each_symbol(binary, take_function, &(struct function_search){binary, name, places});
}

bool binary_is_go(const struct binary *binary)
{
    GElf_Shdr header;

    return elf_section_named(binary->file.elf, ".go.buildinfo", &header);
}

/* The start of a note. The provider, the name and the arguments follow. */
struct note_addresses {
    u64 code;
    u64 base; /* of .stapsdt.base, which shows how far the file was moved after linking */
    u64 semaphore;
};

struct probe_search {
    const struct binary *binary;
    const char *provider;
    const char *name;
    u64 base;
    place_list *places;
    bool found;
};

static void read_note(struct probe_search *search, const char *body, size_t size)
{
    struct note_addresses at;

    if (size <= sizeof(at))
        return;
    memcpy(&at, body, sizeof(at));
    size -= sizeof(at);

    const char *provider = body + sizeof(at);
    size_t provider_size = strnlen(provider, size) + 1;
    size_t name_size = strlen(search->name) + 1;
    u64 moved = search->base && at.base ? search->base - at.base : 0;

    if (provider_size + name_size > size ||
        memcmp(provider + provider_size, search->name, name_size) != 0 ||
        (search->provider && strcmp(provider, search->provider) != 0))
        return;
    search->provider = provider;
    search->found = true;
    if (search->places && search->places->count < MAX_PLACES)
        *vec_add(search->places) =
            (struct place){binary_offset(search->binary, at.code + moved),
                           at.semaphore ? binary_offset(search->binary, at.semaphore + moved) : 0};
}

bool binary_probe(const struct binary *binary, const char *provider, const char *name,
                  place_list *places)
{
    struct probe_search search = {binary, provider, name, .places = places};
    GElf_Shdr header;
    GElf_Nhdr note;
    size_t name_at;
    size_t body_at;

    if (elf_section_named(binary->file.elf, ".stapsdt.base", &header))
        search.base = header.sh_addr;

    Elf_Data *notes =
        elf_section_data(elf_section_named(binary->file.elf, ".note.stapsdt", &header));

    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name_at, &body_at));) {
        if (note.n_type == NT_STAPSDT)
            read_note(&search, (const char *)notes->d_buf + body_at, note.n_descsz);
    }
    return search.found;
}
