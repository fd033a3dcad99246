#include "jvm/ops/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

#define NT_STAPSDT 3

bool binary_open(struct binary *binary, const char *path)
{
    /* The path may be a container's choice, so nothing but a regular file is really opened. */
    int handle = open(path, O_PATH | O_CLOEXEC);

    *binary = (struct binary){.fd = -1};
    if (handle < 0)
        return false;
    snprintf(binary->path, sizeof(binary->path), "/proc/self/fd/%d", handle);
    if (!fstat(handle, &binary->status) && S_ISREG(binary->status.st_mode))
        binary->fd = open(binary->path, O_RDONLY | O_CLOEXEC);
    close(handle);
    if (binary->fd < 0)
        return false;
    snprintf(binary->path, sizeof(binary->path), "/proc/self/fd/%d", binary->fd);
    elf_version(EV_CURRENT);
    binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
    if (elf_kind(binary->elf) == ELF_K_ELF)
        return true;
    binary_close(binary);
    return false;
}

void binary_close(struct binary *binary)
{
    elf_end(binary->elf);
    close(binary->fd);
}

static void search_table(Elf *elf, Elf_Scn *section, size_t strings, const char *const *names,
                         struct symbol *symbols, size_t count)
{
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Sym entry;

    for (int index = 0; table && gelf_getsym(table, index, &entry); index++) {
        const char *name = entry.st_shndx ? elf_strptr(elf, strings, entry.st_name) : NULL;

        for (size_t i = 0; name && i < count; i++) {
            if (!symbols[i].address && !strcmp(name, names[i]))
                symbols[i] = (struct symbol){entry.st_value, entry.st_size,
                                             GELF_ST_TYPE(entry.st_info) == STT_FUNC};
        }
    }
}

void binary_symbols(const struct binary *binary, const char *const *names, struct symbol *symbols,
                    size_t count)
{
    GElf_Shdr header;

    memset(symbols, 0, count * sizeof(*symbols));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            search_table(binary->elf, section, header.sh_link, names, symbols, count);
    }
}

u64 binary_offset(const struct binary *binary, u64 address)
{
    GElf_Phdr segment;

    for (int i = 0; address && gelf_getphdr(binary->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    }
    return 0;
}

/* A note holds three addresses, and then the provider, the name and the arguments. */
static const char *search_notes(Elf_Data *notes, const char *provider, const char *name)
{
    const size_t skipped = 3 * sizeof(u64);
    size_t name_at;
    size_t body_at;
    GElf_Nhdr note;

    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name_at, &body_at));) {
        if (note.n_type != NT_STAPSDT || note.n_descsz <= skipped)
            continue;

        const char *owner = (const char *)notes->d_buf + body_at + skipped;
        size_t size = note.n_descsz - skipped;
        size_t owner_size = strnlen(owner, size) + 1;

        if (owner_size + strlen(name) < size && !strcmp(owner + owner_size, name) &&
            (!provider || !strcmp(owner, provider)))
            return owner;
    }
    return NULL;
}

const char *binary_probe(const struct binary *binary, const char *provider, const char *name)
{
    const char *found = NULL;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; !found && (section = elf_nextscn(binary->elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            found = search_notes(elf_getdata(section, NULL), provider, name);
    }
    return found;
}

/* map_files takes more privilege than the process's root does. */
static char *path_to(i32 pid, const char *range, const char *name)
{
    char *end;
    u64 from = strtoull(range, &end, 16);
    char *path = xasprintf("/proc/%d/map_files/%llx-%llx", pid, from, strtoull(end + 1, NULL, 16));
    struct stat status;

    if (!stat(path, &status))
        return path;
    free(path);
    return xasprintf("/proc/%d/root%s", pid, name);
}

/* CAP_PERFMON may show a process's maps, but not its files. */
static bool may_look_into(i32 pid)
{
    char root[32];
    struct stat status;

    snprintf(root, sizeof(root), "/proc/%d/root", pid);
    return !stat(root, &status) || errno != EACCES;
}

bool binary_each_mapped(i32 pid, bool (*each)(void *context, const char *name, const char *path),
                        void *context)
{
    char *maps = xasprintf("/proc/%d/maps", pid);
    FILE *file = fopen(maps, "re");
    bool allowed = may_look_into(pid);
    char *line = NULL;
    size_t size = 0;
    bool more = file && allowed;

    while (more && getline(&line, &size, file) > 0) {
        char *name = strchr(line, '/');

        if (!name || strchr(line, ' ')[3] != 'x')
            continue;
        name[strcspn(name, "\n")] = '\0';

        char *path = path_to(pid, line, name);

        more = each(context, name, path);
        free(path);
    }
    if (file)
        fclose(file);
    free(line);
    free(maps);
    return allowed;
}
