#include "jvm/hotspot/code_cache.h"

#include <string.h>

#define FREE_SEGMENT 0xff
/* HotSpot rebuilds a segment map after 10,000 merges, each of which can add a hop. */
#define MOST_HOPS 16384
#define MOST_STUBS 4096
#define NAME_SIZE 128

/* StubCodeDesc is not in the tables. An entry counts only if it lies within the blob. */
struct stub_description {
    u64 next;
    u64 group;
    u64 name;
    u64 begin;
    u64 end;
};

bool code_cache_load(struct jvm *jvm)
{
    struct target *target = &jvm->target;
    const struct layout *layout = &jvm->layout;
    u64 array = target_pointer(target, layout->heaps);
    u64 data = target_pointer(target, array + layout->array_data);
    int count = target_int(target, array + layout->array_length);

    /* The call stub is among the first code to be generated, and by then all heaps are listed. */
    if (!target_pointer(target, layout->call_stub_return) || count < 1 || count > MOST_HEAPS)
        return false;
    for (int i = 0; i < count; i++) {
        u64 heap = target_pointer(target, data + i * sizeof(u64));

        jvm->heaps[i] = (struct code_heap){
            .low = target_pointer(target, heap + layout->heap_memory + layout->space_low),
            .high = target_pointer(target, heap + layout->heap_memory + layout->space_high),
            .segment_map =
                target_pointer(target, heap + layout->heap_segment_map + layout->space_low),
            .segment_shift = target_int(target, heap + layout->heap_segment_shift) & 63,
        };
    }
    jvm->heap_count = count;
    return true;
}

static const struct code_heap *find_heap(const struct jvm *jvm, u64 pc)
{
    for (int i = 0; i < jvm->heap_count; i++) {
        if (jvm->heaps[i].low <= pc && pc < jvm->heaps[i].high)
            return &jvm->heaps[i];
    }
    return NULL;
}

bool code_cache_holds(const struct jvm *jvm, u64 pc)
{
    return find_heap(jvm, pc) != NULL;
}

/* Each byte of the map is 0 at the start of a block, or else a distance to go back. */
static u64 find_block(struct jvm *jvm, const struct code_heap *heap, u64 pc)
{
    u64 segment = (pc - heap->low) >> heap->segment_shift;
    u8 back;

    for (int hops = 0; hops < MOST_HOPS; hops++, segment -= back) {
        if (!target_read(&jvm->target, heap->segment_map + segment, &back, 1) ||
            back == FREE_SEGMENT || back > segment)
            break;
        if (back == 0)
            return heap->low + (segment << heap->segment_shift);
    }
    return 0;
}

/* Freeing a block clears its flag, even when it is merged into the one before. */
static bool read_blob(struct jvm *jvm, u64 address, struct blob *blob)
{
    struct target *target = &jvm->target;
    const struct layout *layout = &jvm->layout;

    if (!target_number(target, address - layout->block_size + layout->block_used, 1))
        return false;
    blob->address = address;
    blob->end = address + (u32)target_int(target, address + layout->blob_size);
    blob->frame_size =
        max_i64(target_int(target, address + layout->blob_frame_size), 0) * sizeof(u64);
    blob->is_nmethod = target_number(target, address + layout->blob_header_size, sizeof(u16)) ==
                       layout->nmethod_size;
    blob->identity = blob->is_nmethod
                         ? (u32)target_int(target, address + layout->nmethod_compile_id)
                         : target_pointer(target, address + layout->blob_name);
    blob->first_epoch = target->epoch;
    return true;
}

static bool is_same(const struct blob *one, const struct blob *other)
{
    return one->identity == other->identity && one->end == other->end;
}

bool code_cache_still_has(struct jvm *jvm, const struct blob *blob)
{
    struct blob now;

    return read_blob(jvm, blob->address, &now) && is_same(blob, &now);
}

bool code_cache_find(struct jvm *jvm, u64 pc, struct blob *blob)
{
    const struct code_heap *heap = find_heap(jvm, pc);
    u64 block = heap ? find_block(jvm, heap, pc) : 0;
    struct blob *known;

    if (!block || !read_blob(jvm, block + jvm->layout.block_size, blob) || pc < blob->address ||
        pc >= blob->end)
        return false;
    known = map_get(&jvm->blobs, blob->address);
    if (!known) {
        known = xcalloc(1, sizeof(*known));
        map_put(&jvm->blobs, blob->address, known);
        jvm->cached_bytes += sizeof(*known);
    }
    if (blob->is_nmethod && is_same(known, blob))
        blob->first_epoch = known->first_epoch;
    *known = *blob;
    return true;
}

static bool find_stub_name(struct jvm *jvm, const struct blob *blob, u64 pc, char *name)
{
    u64 address = target_pointer(&jvm->target, jvm->symbols.stub_list);
    struct stub_description stub;

    for (int i = 0; i < MOST_STUBS && target_read(&jvm->target, address, &stub, sizeof(stub));
         i++, address = stub.next) {
        if (blob->address < stub.begin && stub.begin <= pc && pc < stub.end &&
            stub.end <= blob->end)
            return target_string(&jvm->target, address + offsetof(struct stub_description, name),
                                 name, NAME_SIZE);
    }
    return false;
}

const char *code_cache_name(struct jvm *jvm, const struct blob *blob, u64 pc)
{
    char name[NAME_SIZE], routine[NAME_SIZE];

    if (!target_string(&jvm->target, blob->address + jvm->layout.blob_name, name, sizeof(name)))
        return NULL;
    if (strstr(name, "StubRoutines") && find_stub_name(jvm, blob, pc, routine))
        return jvm_keep(jvm, routine);
    return jvm_keep(jvm, name);
}
