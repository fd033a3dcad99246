#include "jvm/hotspot/layout.h"

#include <stdio.h>
#include <string.h>

/* The tables of JDK 17 have about 800 entries. */
#define MOST_ENTRIES 8192
#define NAME_SIZE 48

/* A value that JDKs `first` to `last` must have. With no field, it is the size of the type. */
struct wanted {
    const char *type;
    const char *field;
    size_t member;
    int first;
    int last;
    bool optional;
};

#define SOME(member, type, field, ...)                            \
    {                                                             \
        type, field, offsetof(struct layout, member), __VA_ARGS__ \
    }
#define ALL(member, type, field) SOME(member, type, field, OLDEST_JDK, NEWEST_JDK)
#define OPTIONAL(member, type, field) SOME(member, type, field, OLDEST_JDK, NEWEST_JDK, true)

static const struct wanted wanted[] = {
    /* First, since it decides which of the others count. */
    ALL(major_version, "Abstract_VM_Version", "_vm_major_version"),
    ALL(heaps, "CodeCache", "_heaps"),
    ALL(call_stub_return, "StubRoutines", "_call_stub_return_address"),
    OPTIONAL(archive_low, "MetaspaceObj", "_shared_metaspace_base"),
    OPTIONAL(archive_high, "MetaspaceObj", "_shared_metaspace_top"),
    ALL(array_length, "GrowableArrayBase", "_len"),
    ALL(array_data, "GrowableArray<int>", "_data"),
    ALL(heap_memory, "CodeHeap", "_memory"),
    ALL(heap_segment_map, "CodeHeap", "_segmap"),
    ALL(heap_segment_shift, "CodeHeap", "_log2_segment_size"),
    ALL(space_low, "VirtualSpace", "_low_boundary"),
    ALL(space_high, "VirtualSpace", "_high_boundary"),
    ALL(block_size, "HeapBlock", ""),
    ALL(block_used, "HeapBlock::Header", "_used"),

    ALL(blob_name, "CodeBlob", "_name"),
    ALL(blob_size, "CodeBlob", "_size"),
    ALL(blob_header_size, "CodeBlob", "_header_size"),
    ALL(blob_frame_size, "CodeBlob", "_frame_size"),
    SOME(blob_code, "CodeBlob", "_code_begin", OLDEST_JDK, 22),
    SOME(blob_code, "CodeBlob", "_code_offset", 23, NEWEST_JDK),
    ALL(blob_data, "CodeBlob", "_data_offset"),
    SOME(blob_relocation_size, "CodeBlob", "_relocation_size", 25, NEWEST_JDK),
    SOME(blob_mutable_data, "CodeBlob", "_mutable_data", 25, NEWEST_JDK),

    ALL(nmethod_size, "nmethod", ""),
    ALL(nmethod_compile_id, "nmethod", "_compile_id"),
    ALL(nmethod_stubs, "nmethod", "_stub_offset"),
    ALL(nmethod_original_pc, "nmethod", "_orig_pc_offset"),
    ALL(nmethod_descriptors, "nmethod", "_scopes_pcs_offset"),
    SOME(nmethod_metadata, "nmethod", "_metadata_offset", OLDEST_JDK, 24),
    SOME(nmethod_dependencies, "nmethod", "_dependencies_offset", OLDEST_JDK, 22),
    SOME(nmethod_method, "CompiledMethod", "_method", OLDEST_JDK, 22),
    SOME(nmethod_scopes, "CompiledMethod", "_scopes_data_begin", OLDEST_JDK, 22),
    SOME(nmethod_deopt_handler, "CompiledMethod", "_deopt_handler_begin", OLDEST_JDK, 22),
    SOME(nmethod_deopt_handle_handler, "CompiledMethod", "_deopt_mh_handler_begin", OLDEST_JDK, 22),
    SOME(nmethod_method, "nmethod", "_method", 23, NEWEST_JDK),
    SOME(nmethod_scopes, "nmethod", "_scopes_data_offset", 23, NEWEST_JDK),
    SOME(nmethod_deopt_handler, "nmethod", "_deopt_handler_offset", 23, NEWEST_JDK),
    SOME(nmethod_deopt_handle_handler, "nmethod", "_deopt_mh_handler_offset", 23, NEWEST_JDK),
    SOME(nmethod_immutable_data, "nmethod", "_immutable_data", 23, NEWEST_JDK),
    ALL(descriptor_size, "PcDesc", ""),
    ALL(descriptor_pc, "PcDesc", "_pc_offset"),
    ALL(descriptor_scope, "PcDesc", "_scope_decode_offset"),

    ALL(method_constant, "Method", "_constMethod"),
    ALL(constant_size, "ConstMethod", ""),
    ALL(constant_pool, "ConstMethod", "_constants"),
    SOME(constant_flags, "ConstMethod", "_flags", OLDEST_JDK, 20),
    SOME(constant_flags, "ConstMethod", "_flags._flags", 21, NEWEST_JDK),
    ALL(constant_code_size, "ConstMethod", "_code_size"),
    ALL(constant_name, "ConstMethod", "_name_index"),
    ALL(pool_size, "ConstantPool", ""),
    ALL(pool_holder, "ConstantPool", "_pool_holder"),
    ALL(pool_source_file, "ConstantPool", "_source_file_name_index"),
    ALL(class_name, "Klass", "_name"),
    ALL(symbol_length, "Symbol", "_length"),
    ALL(symbol_body, "Symbol", "_body"),
};

bool layout_find_symbols(const struct runtime_module *module, struct symbols *symbols)
{
    /* The name spares every other file of every process a search of its symbols. */
    if (!strstr(module->path, "libjvm") || !module->symbol(module, "gHotSpotVMStructs"))
        return false;
    *symbols = (struct symbols){
        .fields.entries = module->symbol(module, "gHotSpotVMStructs"),
        .fields.stride = module->symbol(module, "gHotSpotVMStructEntryArrayStride"),
        .fields.type_name = module->symbol(module, "gHotSpotVMStructEntryTypeNameOffset"),
        .fields.field_name = module->symbol(module, "gHotSpotVMStructEntryFieldNameOffset"),
        .fields.offset = module->symbol(module, "gHotSpotVMStructEntryOffsetOffset"),
        .fields.address = module->symbol(module, "gHotSpotVMStructEntryAddressOffset"),
        .types.entries = module->symbol(module, "gHotSpotVMTypes"),
        .types.stride = module->symbol(module, "gHotSpotVMTypeEntryArrayStride"),
        .types.type_name = module->symbol(module, "gHotSpotVMTypeEntryTypeNameOffset"),
        .types.offset = module->symbol(module, "gHotSpotVMTypeEntrySizeOffset"),
        .stub_list = module->symbol(module, "_ZN12StubCodeDesc5_listE"),
    };
    return true;
}

/* What the tables say of a row of `wanted`. */
struct answer {
    u64 value;
    bool found;
};

/* Returns the number of entries. */
static int read_table(struct target *target, const struct table_symbols *table,
                      struct answer *answers)
{
    u64 entry = target_pointer(target, table->entries);
    char type[NAME_SIZE], field[NAME_SIZE] = "";
    u64 stride = target_pointer(target, table->stride);
    u64 type_at = target_pointer(target, table->type_name);
    u64 field_at = target_pointer(target, table->field_name);
    u64 value_at = target_pointer(target, table->offset);
    u64 address_at = target_pointer(target, table->address);
    int count = 0;

    for (; count < MOST_ENTRIES; count++, entry += stride) {
        u64 value = target_pointer(target, entry + value_at);

        if (!target_string(target, entry + type_at, type, sizeof(type)))
            break;
        if (table->field_name)
            target_string(target, entry + field_at, field, sizeof(field));
        /* A static field has an address and no offset. */
        if (!value && table->address)
            value = target_pointer(target, entry + address_at);
        for (size_t i = 0; i < COUNT_OF(wanted); i++) {
            if (*wanted[i].type == *type && strcmp(wanted[i].field, field) == 0 &&
                strcmp(wanted[i].type, type) == 0)
                answers[i] = (struct answer){value, true};
        }
    }
    return count;
}

enum layout_result layout_read(struct layout *layout, struct target *target,
                               const struct symbols *symbols, char *why, size_t why_size)
{
    struct answer answers[COUNT_OF(wanted)] = {0};

    if (!read_table(target, &symbols->fields, answers) ||
        !read_table(target, &symbols->types, answers))
        return LAYOUT_NOT_YET;
    layout->version = target_int(target, answers[0].value);
    if (target->gone)
        return LAYOUT_NOT_YET;
    /* Encodings have changed with no trace in the tables, so finding every field is not enough. */
    if (layout->version < OLDEST_JDK || layout->version > NEWEST_JDK) {
        snprintf(why, why_size, "its JVM has version %d", layout->version);
        return LAYOUT_UNKNOWN;
    }
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (layout->version < wanted[i].first || layout->version > wanted[i].last)
            continue;
        *(u64 *)((char *)layout + wanted[i].member) = answers[i].value;
        if (!answers[i].found && !wanted[i].optional) {
            snprintf(why, why_size, "its JVM does not describe %s%s%s", wanted[i].type,
                     *wanted[i].field ? "::" : "", wanted[i].field);
            return LAYOUT_UNKNOWN;
        }
    }
    return LAYOUT_KNOWN;
}
