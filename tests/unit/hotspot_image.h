/*
 * A model of a JVM in this process's own memory, with the fields of every known JDK side by side,
 * and a sample of it: leaf() inlined into inner(), called by the interpreted outer(), called by
 * C++.
 */
#pragma once

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "stacks/runtime.h"

#define IMAGE_ADDRESS 0x200000000000
#define IMAGE_NATIVE_CALLER 0x401234
#define IMAGE_FRAME_WORDS 4
#define SEGMENT_SHIFT 7

struct image_symbol {
    u16 length;
    char body[22];
};

struct image_pool {
    void *holder;
    u16 source_file;
    struct image_symbol *entries[3];
};

struct image_constant {
    struct image_pool *pool;
    u16 flags, code_size, name, padding;
    u8 bytecodes[8], lines[8];
};

struct image_method {
    struct image_constant *constant;
    struct image_constant constant_itself;
    struct image_pool pool;
    struct image_symbol *class_name;
    struct image_symbol symbols[3];
};

struct image_blob {
    const char *name;
    void *code_begin, *method, *scopes_begin, *deopt_begin, *immutable, *mutable;
    i32 size, header_size, frame_size, zero, code_offset, compile_id, stub_offset, original_pc;
    i32 deopt_offset, descriptors_offset, dependencies_offset, scopes_offset, metadata_offset;
    u8 code[64];
    struct image_method *metadata[2];
    i32 descriptors[3][2];
    u8 scopes[16];
};

struct image_block {
    u64 used;
    struct image_blob blob;
} __attribute__((aligned(1 << SEGMENT_SHIFT)));

struct image_heap {
    void *memory[2];
    void *segment_map[2];
    int shift;
};

struct image_entry {
    const char *type, *field;
    u64 offset, address;
};

struct image {
    struct image_block compiled, interpreter, call_stub;
    u8 segment_map[3 * sizeof(struct image_block) >> SEGMENT_SHIFT];
    struct image_heap heap, *heap_list;
    struct {
        u64 length;
        void *data;
    } array;
    void *heaps, *call_stub_return, *stub_list;
    u64 stub[5];
    int version;
    struct image_method leaf, inner, outer;
    u64 stack[32];
    u64 registers[16];
    u64 pc;
    char interpreter_name[16], stub_name[16];
    struct image_entry *fields, *types;
    u64 stride, entry_offsets[4];
    struct image_entry entries[64];
};

/* Offsets into the compiled method. */
enum {
    IMAGE_CALL_RETURN = 17,
    IMAGE_STUBS = 48,
    IMAGE_DEOPT_HANDLER = 56
};
static const u8 image_code[] = {
    0x89, 0x84, 0x24, 0x00, 0xc0, 0xfe, 0xff, /* 0: mov [rsp - 0x14000], eax */
    0x55,                                     /* 7: push rbp */
    0x48, 0x83, 0xec, 0x10,                   /* 8: sub rsp, 16 */
    0xe8, 0x00, 0x00, 0x10, 0x00,             /* 12: call */
    0x51,                                     /* 17: push rcx */
    0xff, 0xd0,                               /* 18: call rax, with no descriptor */
    0x59,                                     /* 20: pop rcx */
    0x48, 0x83, 0xc4, 0x10,                   /* 21: add rsp, 16 */
    0x5d,                                     /* 25: pop rbp */
    0x49, 0x3b, 0x67, 0x28,                   /* 26: cmp rsp, [r15 + 40] */
    0x77, 0x01,                               /* 30: ja */
    0xc3,                                     /* 32: ret */
    0xe9, 0x00, 0x00, 0x10, 0x00,             /* 33: jmp to the safepoint blob */
};

#define AT(type, member) offsetof(struct image_##type, member)

static void image_describe(struct image *image)
{
    const struct image_entry entries[] = {
        {"Abstract_VM_Version", "_vm_major_version", 0, (u64)&image->version},
        {"CodeCache", "_heaps", 0, (u64)&image->heaps},
        {"StubRoutines", "_call_stub_return_address", 0, (u64)&image->call_stub_return},
        {"GrowableArrayBase", "_len", 0},
        {"GrowableArray<int>", "_data", 8},
        {"CodeHeap", "_memory", AT(heap, memory)},
        {"CodeHeap", "_segmap", AT(heap, segment_map)},
        {"CodeHeap", "_log2_segment_size", AT(heap, shift)},
        {"VirtualSpace", "_low_boundary", 0},
        {"VirtualSpace", "_high_boundary", 8},
        {"HeapBlock::Header", "_used", 0},
        {"CodeBlob", "_name", AT(blob, name)},
        {"CodeBlob", "_size", AT(blob, size)},
        {"CodeBlob", "_header_size", AT(blob, header_size)},
        {"CodeBlob", "_frame_size", AT(blob, frame_size)},
        {"CodeBlob", "_code_begin", AT(blob, code_begin)},
        {"CodeBlob", "_code_offset", AT(blob, code_offset)},
        {"CodeBlob", "_data_offset", AT(blob, zero)},
        {"CodeBlob", "_relocation_size", AT(blob, metadata_offset)},
        {"CodeBlob", "_mutable_data", AT(blob, mutable)},
        {"CompiledMethod", "_method", AT(blob, method)},
        {"CompiledMethod", "_scopes_data_begin", AT(blob, scopes_begin)},
        {"CompiledMethod", "_deopt_handler_begin", AT(blob, deopt_begin)},
        {"CompiledMethod", "_deopt_mh_handler_begin", AT(blob, deopt_begin)},
        {"nmethod", "_method", AT(blob, method)},
        {"nmethod", "_compile_id", AT(blob, compile_id)},
        {"nmethod", "_stub_offset", AT(blob, stub_offset)},
        {"nmethod", "_orig_pc_offset", AT(blob, original_pc)},
        {"nmethod", "_scopes_pcs_offset", AT(blob, descriptors_offset)},
        {"nmethod", "_metadata_offset", AT(blob, metadata_offset)},
        {"nmethod", "_dependencies_offset", AT(blob, dependencies_offset)},
        {"nmethod", "_scopes_data_offset", AT(blob, scopes_offset)},
        {"nmethod", "_deopt_handler_offset", AT(blob, deopt_offset)},
        {"nmethod", "_deopt_mh_handler_offset", AT(blob, deopt_offset)},
        {"nmethod", "_immutable_data", AT(blob, immutable)},
        {"PcDesc", "_pc_offset", 0},
        {"PcDesc", "_scope_decode_offset", 4},
        {"Method", "_constMethod", AT(method, constant)},
        {"ConstMethod", "_constants", AT(constant, pool)},
        {"ConstMethod", "_flags", AT(constant, flags)},
        {"ConstMethod", "_flags._flags", AT(constant, flags)},
        {"ConstMethod", "_code_size", AT(constant, code_size)},
        {"ConstMethod", "_name_index", AT(constant, name)},
        {"ConstantPool", "_pool_holder", AT(pool, holder)},
        {"ConstantPool", "_source_file_name_index", AT(pool, source_file)},
        {"Klass", "_name", 0},
        {"Symbol", "_length", AT(symbol, length)},
        {"Symbol", "_body", AT(symbol, body)},
        {NULL},
        {"HeapBlock", NULL, AT(block, blob)},
        {"nmethod", NULL, AT(blob, code)},
        {"PcDesc", NULL, 8},
        {"ConstMethod", NULL, AT(constant, bytecodes)},
        {"ConstantPool", NULL, AT(pool, entries)},
    };

    memcpy(image->entries, entries, sizeof(entries));
    image->fields = image->entries;
    for (image->types = image->entries; (image->types++)->type;)
        continue;
    image->stride = sizeof(struct image_entry);
    for (size_t i = 0; i < COUNT_OF(image->entry_offsets); i++)
        image->entry_offsets[i] = 8 * i;
}

/* Bytecodes 0 to 3 are on line 100, and the rest on line 102. */
static void image_make_method(struct image *image, struct image_method *method, const char *class,
                              const char *name)
{
    const char *texts[] = {class, name, "Model.java"};
    u8 bias = image->version >= 20;

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        method->symbols[i].length = strlen(texts[i]);
        memcpy(method->symbols[i].body, texts[i], strlen(texts[i]));
    }
    method->class_name = &method->symbols[0];
    method->pool = (struct image_pool){
        &method->class_name, 2, {NULL, &method->symbols[1], &method->symbols[2]}};
    method->constant = &method->constant_itself;
    method->constant_itself = (struct image_constant){
        &method->pool, 1, 8, 1, .lines = {0xff, bias, 200 + bias, bias, 4 << 3 | 2}};
}

static void image_make_blob(struct image_block *block, const char *name)
{
    block->used = 1;
    block->blob.name = name;
    block->blob.size = sizeof(block->blob);
    memset(block->blob.code, 0xf4, sizeof(block->blob.code));
}

static void image_make_nmethod(struct image *image)
{
    struct image_blob *blob = &image->compiled.blob;
    const u8 scopes[] = {0, /* 1: inner() */ 0, 1, 1, /* 4: leaf() at bytecode 5 */ 1, 2, 6};

    image_make_blob(&image->compiled, NULL);
    memcpy(blob->code, image_code, sizeof(image_code));
    blob->header_size = blob->code_offset = AT(blob, code);
    blob->code_begin = blob->code;
    blob->frame_size = IMAGE_FRAME_WORDS;
    blob->compile_id = 1;
    blob->stub_offset = blob->code_offset + IMAGE_STUBS;
    blob->deopt_offset = blob->code_offset + IMAGE_DEOPT_HANDLER;
    blob->deopt_begin = blob->code + IMAGE_DEOPT_HANDLER;
    blob->immutable = blob->mutable = blob;
    blob->method = blob->metadata[0] = &image->inner;
    blob->metadata[1] = &image->leaf;
    blob->metadata_offset = AT(blob, metadata);
    blob->descriptors_offset = AT(blob, descriptors);
    blob->dependencies_offset = blob->scopes_offset = AT(blob, scopes);
    blob->scopes_begin = blob->scopes;
    memcpy(blob->descriptors, (i32[]){-1, 0, IMAGE_CALL_RETURN, 4, 1000, 0},
           sizeof(blob->descriptors));
    for (size_t i = 0; i < sizeof(scopes); i++)
        blob->scopes[i] = scopes[i] + (image->version >= 20);
}

/*
 * The compiled frame is words 4 to 7, outer()'s hangs on word 18, and the call stub's on word 24.
 */
static void image_make_sample(struct image *image)
{
    u64 *stack = image->stack;

    stack[6] = (u64)&stack[18];
    stack[7] = (u64)image->interpreter.blob.code;
    stack[18 - 8] = (u64)&image->outer.constant_itself.bytecodes[4];
    stack[18 - 3] = (u64)&image->outer;
    stack[18 - 1] = (u64)&stack[20];
    stack[18] = (u64)&stack[24];
    stack[19] = (u64)image->call_stub_return;
    stack[25] = IMAGE_NATIVE_CALLER;
    image->pc = (u64)&image->compiled.blob.code[12];
    image->registers[4] = (u64)&stack[4];
}

/* Always at one address, so that a fuzzer's finding can be repeated. */
static struct image *image_make(int version)
{
    struct image *image = mmap((void *)IMAGE_ADDRESS, sizeof(*image), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

    image->version = version;
    image_describe(image);
    for (size_t i = 0; i < sizeof(image->segment_map); i++)
        image->segment_map[i] = i % (sizeof(image->segment_map) / 3);
    image->heap = (struct image_heap){
        {&image->compiled, image->segment_map}, {image->segment_map}, SEGMENT_SHIFT};
    image->heap_list = &image->heap;
    image->array.length = 1;
    image->array.data = &image->heap_list;
    image->heaps = &image->array;
    image_make_method(image, &image->leaf, "a/B$$Lambda+0x7f0a", "leaf");
    image_make_method(image, &image->inner, "a/B", "inner");
    image_make_method(image, &image->outer, "a/B", "outer");
    image_make_nmethod(image);
    image_make_blob(&image->interpreter, memcpy(image->interpreter_name, "Interpreter", 12));
    image_make_blob(&image->call_stub, memcpy(image->stub_name, "StubRoutines", 13));
    image->call_stub_return = image->call_stub.blob.code;
    image->stub_list = image->stub;
    image_make_sample(image);
    return image;
}

static u64 image_symbol(const struct runtime_module *module, const char *name)
{
    struct image *image = module->context;
    const struct {
        const char *ending;
        void *address;
    } symbols[] = {
        {"VMStructs", &image->fields},
        {"VMTypes", &image->types},
        {"ArrayStride", &image->stride},
        {"TypeNameOffset", &image->entry_offsets[0]},
        {"FieldNameOffset", &image->entry_offsets[1]},
        {"OffsetOffset", &image->entry_offsets[2]},
        {"SizeOffset", &image->entry_offsets[2]},
        {"AddressOffset", &image->entry_offsets[3]},
        {"_listE", &image->stub_list},
    };

    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        if (strstr(name, symbols[i].ending))
            return (u64)symbols[i].address;
    }
    return 0;
}

static struct runtime *image_open(struct image *image, int pid)
{
    return hotspot_open(&(struct runtime_module){
        .pid = pid, .path = "/lib/server/libjvm.so", .symbol = image_symbol, .context = image});
}

/* Steps for as long as the runtime can. Returns the pc that is not its own, or 0 if it is lost. */
static u64 image_unwind(struct image *image, struct runtime *runtime, frame_taker *take,
                        void *context)
{
    struct cursor cursor = {image->pc, image->registers[4], image->registers[5], true,
                            image->registers};
    struct stack_bytes stack = {.base = (u64)image->stack,
                                .bytes = (u8 *)image->stack,
                                .size = sizeof(image->stack),
                                .taken_ns = now_ns()};
    enum step step;

    while ((step = runtime->step(runtime, &cursor, &stack, take, context)) == STEP_DONE)
        continue;
    return step == STEP_LOST ? 0 : cursor.pc;
}
