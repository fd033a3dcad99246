/* Where HotSpot keeps things, from the tables that libjvm.so exports for debuggers. */
#pragma once

#include "jvm/hotspot/target.h"

#define OLDEST_JDK 17
#define NEWEST_JDK 25

/* The variables that describe one of the tables. Each is given by its address. */
struct table_symbols {
    u64 entries;
    u64 stride;
    u64 type_name;
    u64 field_name;
    u64 offset;
    u64 address;
};

struct symbols {
    struct table_symbols fields;
    struct table_symbols types;
    u64 stub_list; /* 0 in a stripped library */
};

/* The offset of a field, the address of a static one, or the size of a type. */
struct layout {
    int version;

    u64 major_version, heaps, call_stub_return;
    u64 archive_low, archive_high; /* 0 in a JVM built without class data sharing */
    u64 array_length, array_data;
    u64 heap_memory, heap_segment_map, heap_segment_shift, space_low, space_high;
    u64 block_size, block_used;

    u64 blob_name, blob_size, blob_header_size, blob_frame_size, blob_code, blob_data;
    u64 blob_relocation_size, blob_mutable_data;

    u64 nmethod_size, nmethod_method, nmethod_compile_id, nmethod_stubs, nmethod_original_pc;
    u64 nmethod_deopt_handler, nmethod_deopt_handle_handler;
    u64 nmethod_immutable_data, nmethod_metadata, nmethod_scopes, nmethod_descriptors,
        nmethod_dependencies;
    u64 descriptor_size, descriptor_pc, descriptor_scope;

    u64 method_constant;
    u64 constant_size, constant_pool, constant_flags, constant_code_size, constant_name;
    u64 pool_size, pool_holder, pool_source_file;
    u64 class_name, symbol_length, symbol_body;
};

/* False when the module is not HotSpot. */
bool layout_find_symbols(const struct runtime_module *module, struct symbols *symbols);

enum layout_result {
    LAYOUT_KNOWN,
    LAYOUT_NOT_YET, /* the library is still being loaded, or is gone */
    LAYOUT_UNKNOWN, /* `why` says what is wrong with it */
};

enum layout_result layout_read(struct layout *layout, struct target *target,
                               const struct symbols *symbols, char *why, size_t why_size);
