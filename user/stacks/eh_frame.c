#include "stacks/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "stacks/elf_file.h"
#include "stacks/ranges.h"

/* No compiler writes more than "zPLRSB". */
#define MAX_AUGMENTATION 8

/* The search table of .eh_frame_hdr, in the one encoding that linkers write. */
struct function_index {
    u8 version;
    u8 frame_encoding;
    u8 count_encoding;
    u8 table_encoding;
    i32 frame;
    u32 count;
    struct {
        i32 start;
        i32 entry;
    } table[];
};

struct eh_frame {
    const u8 *identity; /* of the ELF file */
    Elf_Data *data;
    u64 address;
    const struct function_index *index;
    u64 index_address;
    range_list scanned; /* without an index: to the offsets of entries */
};

/* The number alone, whatever it is relative to. */
static u64 read_encoded(struct dwarf_bytes *bytes, u8 encoding)
{
    int size = encoding & 7 ? 1 << ((encoding & 7) - 1) : 8;

    if (size == 1)
        return bytes_leb128(bytes, encoding & DW_EH_PE_signed);
    if (size > 8)
        return bytes_take(bytes, -1ULL).overrun;
    return encoding & DW_EH_PE_signed ? bytes_signed(bytes, size) : bytes_unsigned(bytes, size);
}

static bool read_augmentation(const Dwarf_CIE *cie, u8 *encoding, bool *signal_frame)
{
    struct dwarf_bytes data = {0};
    const char *letters = cie->augmentation;

    if (*letters != 'z')
        return !*letters;
    if (!cie->augmentation_data)
        return false;
    data.at = cie->augmentation_data;
    data.end = cie->initial_instructions;
    for (int i = 1; letters[i] && i < MAX_AUGMENTATION && data.at <= data.end; i++) {
        if (letters[i] == 'R')
            *encoding = bytes_unsigned(&data, 1);
        else if (letters[i] == 'P')
            read_encoded(&data, bytes_unsigned(&data, 1));
        else if (letters[i] == 'L')
            bytes_take(&data, 1);
        else if (letters[i] == 'S')
            *signal_frame = true;
        else
            return false;
    }
    return !data.overrun;
}

static bool split_entry(const struct eh_frame *frames, Dwarf_Off offset, Dwarf_Off *next,
                        Dwarf_CFI_Entry *entry)
{
    return offset < frames->data->d_size &&
           dwarf_next_cfi(frames->identity, frames->data, true, offset, next, entry) == 0;
}

static bool read_entry(const struct eh_frame *frames, const Dwarf_CFI_Entry *own,
                       struct frame_entry *entry)
{
    u8 encoding = DW_EH_PE_absptr;
    struct dwarf_bytes bytes;
    Dwarf_CFI_Entry common;
    Dwarf_Off next;

    if (dwarf_cfi_cie_p(own) || !split_entry(frames, own->fde.CIE_pointer, &next, &common) ||
        !dwarf_cfi_cie_p(&common))
        return false;
    bytes = (struct dwarf_bytes){own->fde.start, own->fde.end};
    *entry = (struct frame_entry){
        .code_factor = common.cie.code_alignment_factor,
        .data_factor = common.cie.data_alignment_factor,
        .return_register = common.cie.return_address_register,
        .first_instructions = {common.cie.initial_instructions,
                               common.cie.initial_instructions_end},
    };
    if (bytes.at > bytes.end || entry->first_instructions.at > entry->first_instructions.end ||
        !read_augmentation(&common.cie, &encoding, &entry->signal_frame) ||
        (encoding & 0xf0) > DW_EH_PE_pcrel)
        return false;
    if (encoding & DW_EH_PE_pcrel)
        entry->start = frames->address + (bytes.at - (const u8 *)frames->data->d_buf);
    entry->start += read_encoded(&bytes, encoding);
    entry->end = entry->start + read_encoded(&bytes, encoding);
    if (*common.cie.augmentation)
        bytes_take(&bytes, bytes_uleb(&bytes));
    entry->instructions = bytes;
    return !bytes.overrun;
}

static void scan_entries(struct eh_frame *frames)
{
    struct frame_entry entry;
    Dwarf_CFI_Entry own;

    for (Dwarf_Off at = 0, next; split_entry(frames, at, &next, &own) && next > at; at = next)
        if (read_entry(frames, &own, &entry) && entry.start < entry.end)
            ranges_add(&frames->scanned, entry.start, entry.end, at);
    ranges_sort(&frames->scanned);
}

static void take_index(struct eh_frame *frames, const Elf_Data *data, u64 address)
{
    const struct function_index *index = data ? data->d_buf : NULL;

    if (!index || data->d_size < sizeof(*index) || (size_t)index % _Alignof(i32) ||
        index->frame_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
        index->count_encoding != DW_EH_PE_udata4 ||
        index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        index->count > (data->d_size - sizeof(*index)) / sizeof(index->table[0]))
        return;
    frames->index = index;
    frames->index_address = address;
}

static void find_in_sections(struct eh_frame *frames, Elf *elf)
{
    GElf_Shdr header = {0};
    Elf_Data *index = elf_section_data(elf_section_named(elf, ".eh_frame_hdr", &header));

    take_index(frames, index, header.sh_addr);
    frames->data = elf_section_data(elf_section_named(elf, ".eh_frame", &header));
    frames->address = header.sh_addr;
}

/* What is loaded from `address` to the end of the first segment of this type that holds it. */
static Elf_Data *segment_from(Elf *elf, u32 type, u64 *address)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        u64 skipped = *address ? *address - segment.p_vaddr : 0;

        if (segment.p_type != type || skipped >= segment.p_filesz)
            continue;
        *address = segment.p_vaddr + skipped;
        return elf_getdata_rawchunk(elf, (i64)(segment.p_offset + skipped),
                                    segment.p_filesz - skipped, ELF_T_BYTE);
    }
    return NULL;
}

static void find_in_segments(struct eh_frame *frames, Elf *elf)
{
    u64 address = 0;
    Elf_Data *index = segment_from(elf, PT_GNU_EH_FRAME, &address);

    take_index(frames, index, address);
    if (!frames->index)
        return;
    frames->address = address + offsetof(struct function_index, frame) + frames->index->frame;
    frames->data = segment_from(elf, PT_LOAD, &frames->address);
}

struct eh_frame *eh_frame_open(Elf *elf)
{
    struct eh_frame *frames = xcalloc(1, sizeof(*frames));

    frames->identity = (const u8 *)elf_getident(elf, NULL);
    if (elf_nextscn(elf, NULL))
        find_in_sections(frames, elf);
    else
        find_in_segments(frames, elf);
    if (!frames->data) {
        free(frames);
        return NULL;
    }
    if (!frames->index)
        scan_entries(frames);
    return frames;
}

void eh_frame_close(struct eh_frame *frames)
{
    if (frames)
        vec_free(&frames->scanned);
    free(frames);
}

/* The offset of the only entry that may cover the address, or -1. */
static Dwarf_Off look_up(const struct eh_frame *frames, u64 address)
{
    const struct range *range = ranges_find(&frames->scanned, address);
    u32 low = 0;
    u32 high = frames->index ? frames->index->count : 0;

    while (low < high) {
        u32 middle = low + (high - low) / 2;

        if (frames->index_address + frames->index->table[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low)
        return frames->index_address + frames->index->table[low - 1].entry - frames->address;
    return range ? range->value : -1ULL;
}

bool eh_frame_find(const struct eh_frame *frames, u64 address, struct frame_entry *entry)
{
    Dwarf_CFI_Entry own;
    Dwarf_Off next;

    return split_entry(frames, look_up(frames, address), &next, &own) &&
           read_entry(frames, &own, entry) && entry->start <= address && address < entry->end;
}
