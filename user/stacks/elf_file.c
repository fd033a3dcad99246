#include "stacks/elf_file.h"

#include <endian.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "stacks/files.h"
#include "stacks/machine.h"

#define MAX_NOTES 32
#define MAX_NOTE_BYTES (1 << 20)

/* The sections that are read. */
static const char *const table_names[] = {
    ".eh_frame",
    ".eh_frame_hdr",
    ".symtab",
    ".dynsym",
    ".rela.plt",
    ".rela.dyn",
    ".plt",
    ".plt.sec",
    ".plt.got",
    ".gopclntab",
    ".data.rel.ro.gopclntab",
    ".gnu_debuglink",
    ".gnu_debugaltlink",
};

/* Variables' locations, macros and indexes are much of the whole, and stacks need none of them. */
static const char *const dwarf_kinds[] = {
    "info", "abbrev", "str", "str_offsets", "line", "line_str", "addr", "ranges", "rnglists",
};

/* Only their headers are looked at. */
static const char *const landmark_names[] = {".text", ".init", ".fini", ".go.buildinfo",
                                             ".stapsdt.base"};

/* "" for a section without a name or without contents. */
static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    const char *name;
    size_t names;

    if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(section, header) ||
        header->sh_type == SHT_NOBITS)
        return "";
    name = elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

/* What follows ".debug_", or ".zdebug_" in the old form of compression; or NULL. */
static const char *dwarf_kind(const char *name)
{
    if (strncmp(name, ".debug_", 7) == 0)
        return name + 7;
    return strncmp(name, ".zdebug_", 8) == 0 ? name + 8 : NULL;
}

/* The place of a section in one of the lists above, or -1. */
static int index_in(const char *const *list, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(name, list[i]) == 0)
            return (int)i;
    return -1;
}

/* libelf and libdw pass over a section with no contents. */
static void hide_section(Elf_Scn *section, GElf_Shdr *header)
{
    header->sh_type = SHT_NOBITS;
    gelf_update_shdr(section, header);
}

static bool is_readable(const GElf_Shdr *header)
{
    return header->sh_size <= MAX_SECTION_BYTES && !(header->sh_flags & SHF_COMPRESSED);
}

static void hide_huge_strings(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;

        if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB && !is_readable(&header))
            hide_section(section, &header);
    }
}

static bool is_first(u32 *seen, int index)
{
    bool first = !(*seen >> index & 1);

    *seen |= 1U << index;
    return first;
}

/*
 * A sparse file can claim any number of sections of any size, so the libraries are shown only those
 * that stacks need, and one of each. Strings are read only through a section that refers to them.
 */
static void hide_needless_sections(Elf *elf)
{
    u32 tables = 0;
    u32 dwarf = 0;
    int notes = 0;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header = {0};
        const char *name = section_name(elf, section, &header);
        int table = index_in(table_names, COUNT_OF(table_names), name);
        int kind = index_in(dwarf_kinds, COUNT_OF(dwarf_kinds), dwarf_kind(name));
        bool needed;

        if (header.sh_type == SHT_NOTE)
            needed = strncmp(name, ".note", 5) == 0 && header.sh_size <= MAX_NOTE_BYTES &&
                     notes++ < MAX_NOTES;
        else if (kind >= 0)
            needed = is_first(&dwarf, kind);
        else if (table >= 0)
            needed = is_readable(&header) && is_first(&tables, table);
        else
            needed = (header.sh_type == SHT_STRTAB && !strstr(name, "debug")) ||
                     index_in(landmark_names, COUNT_OF(landmark_names), name) >= 0;
        if (!needed)
            hide_section(section, &header);
    }
}

/* In a file without sections, libdw reads every segment of notes. */
static bool has_huge_notes(Elf *elf)
{
    GElf_Phdr segment;
    int notes = 0;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE && (segment.p_filesz > MAX_NOTE_BYTES || ++notes > MAX_NOTES))
            return true;
    return false;
}

static bool is_acceptable(int fd)
{
    struct stat status;
    Elf64_Ehdr header;

    if (fd < 0 || fstat(fd, &status) || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != machine_elf_type ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    /* Without a count of sections here, only the file's size bounds what the libraries read. */
    return header.e_phnum != PN_XNUM &&
           (header.e_shnum || (!header.e_shoff && (u64)status.st_size <= MAX_SECTION_BYTES));
}

bool elf_file_open(struct elf_file *file, int fd)
{
    *file = (struct elf_file){.fd = fd};
    elf_version(EV_CURRENT);
    /* Read and not mapped: its owner could truncate it, or change what libelf has checked. */
    if (is_acceptable(fd))
        file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!file->elf) {
        handle_close(fd);
        return false;
    }
    if (!elf_nextscn(file->elf, NULL) && has_huge_notes(file->elf)) {
        elf_file_close(file);
        return false;
    }
    hide_huge_strings(file->elf);
    hide_needless_sections(file->elf);
    return true;
}

bool elf_file_open_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-int-to-ptr)
    size_t size;

    *file = (struct elf_file){0};
    if (!header)
        return false;
    size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    file->fd = -1;
    file->memory = memcpy(xcalloc(1, size), header, size);
    elf_version(EV_CURRENT);
    file->elf = elf_memory(file->memory, size);
    if (!file->elf)
        free(file->memory);
    return file->elf != NULL;
}

void elf_file_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(file->elf);
    handle_close(file->fd);
    free(file->memory);
    *file = (struct elf_file){0};
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (strcmp(section_name(elf, section, header), name) == 0)
            return section;
    return NULL;
}

Elf_Data *elf_section_data(Elf_Scn *section)
{
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    return data && data->d_buf ? data : NULL;
}

static u64 unpacked_size(Elf_Scn *section, const GElf_Shdr *header, const char *name)
{
    Elf_Data *data = name[1] == 'z' ? elf_rawdata(section, NULL) : NULL;
    GElf_Chdr packed;
    u64 size;

    if (gelf_getchdr(section, &packed))
        return packed.ch_size;
    /* The old form of compression: "ZLIB", and the size with its high byte first. */
    if (!data || !data->d_buf || data->d_size < 4 + sizeof(size))
        return header->sh_size;
    memcpy(&size, (char *)data->d_buf + 4, sizeof(size));
    return be64toh(size);
}

/* Stops counting past the limit. Unpacked sizes are read from the sections themselves. */
static u64 dwarf_size(Elf *elf, bool unpacked)
{
    u64 total = 0;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = section_name(elf, section, &header);
        u64 size;

        if (!dwarf_kind(name))
            continue;
        size = unpacked ? unpacked_size(section, &header, name) : header.sh_size;
        if (size > MAX_SECTION_BYTES - total)
            return MAX_SECTION_BYTES + 1;
        total += size;
    }
    return total;
}

u64 elf_dwarf_size(Elf *elf)
{
    u64 stored = dwarf_size(elf, false);

    return stored > MAX_SECTION_BYTES ? stored : dwarf_size(elf, true);
}

void elf_hold(Elf *elf)
{
    bool with_dwarf = dwarf_size(elf, false) <= MAX_SECTION_BYTES;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = section_name(elf, section, &header);

        if (dwarf_kind(name) ? !with_dwarf : index_in(table_names, COUNT_OF(table_names), name) < 0)
            continue;
        elf_rawdata(section, NULL);
        if (strcmp(name, ".symtab") == 0 || strcmp(name, ".dynsym") == 0)
            elf_strptr(elf, header.sh_link, 0);
    }
}

void elf_end_dwarf_strings(Elf *elf)
{
    static const char *const with_strings[] = {"str", "line_str", "info"};

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *kind = dwarf_kind(section_name(elf, section, &header));
        Elf_Data *data = index_in(with_strings, COUNT_OF(with_strings), kind) >= 0
                             ? elf_section_data(section)
                             : NULL;

        if (data && data->d_size)
            ((char *)data->d_buf)[data->d_size - 1] = 0;
    }
}

void elf_file_read(const struct elf_file *file, u64 offset, void *bytes, size_t size)
{
    const char *image;
    size_t total;

    memset(bytes, 0, size);
    if (!file->memory) {
        if (pread(file->fd, bytes, size, (off_t)offset) < 0)
            memset(bytes, 0, size);
        return;
    }
    image = elf_rawfile(file->elf, &total);
    if (image && offset < total)
        memcpy(bytes, image + offset, size < total - offset ? size : total - offset);
}
