#include "stacks/elf_file.h"

#include <endian.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "stacks/files.h"
#include "stacks/machine.h"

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

static u64 unpacked_size(Elf_Scn *section, const GElf_Shdr *header, const char *name)
{
    GElf_Chdr packed;
    u64 size = header->sh_size;

    if (size <= MAX_SECTION_BYTES && gelf_getchdr(section, &packed))
        size = packed.ch_size;
    /* The old form of compression: "ZLIB", and the size with its high byte first. */
    if (size <= MAX_SECTION_BYTES && strncmp(name, ".zdebug", 7) == 0) {
        Elf_Data *data = elf_rawdata(section, NULL);

        if (data && data->d_buf && data->d_size >= 4 + sizeof(size))
            size = be64toh(*(u64 *)memcpy(&size, (char *)data->d_buf + 4, sizeof(size)));
    }
    return size > MAX_SECTION_BYTES ? MAX_SECTION_BYTES + 1 : size;
}

/* libelf and libdw pass over a section with no contents. */
static void hide_section(Elf_Scn *section, GElf_Shdr *header)
{
    header->sh_type = SHT_NOBITS;
    gelf_update_shdr(section, header);
}

/* A sparse or compressed file can claim any size. Strings go first, since names need them. */
static void hide_huge_sections(Elf *elf, bool strings)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;

        if (gelf_getshdr(section, &header) && (header.sh_type == SHT_STRTAB) == strings &&
            (strings || !strstr(section_name(elf, section, &header), "debug_")) &&
            unpacked_size(section, &header, "") > MAX_SECTION_BYTES)
            hide_section(section, &header);
    }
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
    hide_huge_sections(file->elf, true);
    hide_huge_sections(file->elf, false);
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

/* Variables' locations, macros and indexes are much of the whole, and stacks need none of them. */
static bool is_needed_dwarf(const char *kind)
{
    static const char *const needed[] = {"info",     "abbrev", "str",    "str_offsets", "line",
                                         "line_str", "addr",   "ranges", "rnglists"};

    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (strcmp(kind, needed[i]) == 0)
            return true;
    return false;
}

u64 elf_choose_dwarf(Elf *elf)
{
    u64 total = 0;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header = {0};
        const char *name = section_name(elf, section, &header);
        const char *kind = strstr(name, "debug_");

        if (kind && is_needed_dwarf(kind + strlen("debug_")))
            total += unpacked_size(section, &header, name);
        else if (kind)
            hide_section(section, &header);
    }
    return total;
}

void elf_end_dwarf_strings(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *kind = strstr(section_name(elf, section, &header), "debug_");
        bool has_strings =
            kind && (strcmp(kind, "debug_str") == 0 || strcmp(kind, "debug_line_str") == 0 ||
                     strcmp(kind, "debug_info") == 0);
        Elf_Data *data = has_strings ? elf_section_data(section) : NULL;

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
