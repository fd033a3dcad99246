#include "jvm/hotspot/nmethod.h"

#include "jvm/hotspot/methods.h"
#include "jvm/hotspot/stream.h"

#define NO_INDEX (~0ULL)

/* Until JDK 22 everything lies in the blob. Returns the end of the descriptors. */
static u64 read_old_parts(struct jvm *jvm, u64 blob, struct nmethod *nmethod)
{
    struct target *target = &jvm->target;
    const struct layout *layout = &jvm->layout;

    nmethod->code = target_pointer(target, blob + layout->blob_code);
    nmethod->deopt_handlers[0] = target_pointer(target, blob + layout->nmethod_deopt_handler);
    nmethod->deopt_handlers[1] =
        target_pointer(target, blob + layout->nmethod_deopt_handle_handler);
    nmethod->scopes = target_pointer(target, blob + layout->nmethod_scopes);
    nmethod->metadata = blob + target_int(target, blob + layout->nmethod_metadata);
    nmethod->descriptors = blob + target_int(target, blob + layout->nmethod_descriptors);
    return blob + target_int(target, blob + layout->nmethod_dependencies);
}

/* JDK 23 moved the debug information out of it, and JDK 25 the metadata. */
static u64 read_new_parts(struct jvm *jvm, u64 blob, struct nmethod *nmethod)
{
    struct target *target = &jvm->target;
    const struct layout *layout = &jvm->layout;
    u64 immutable = target_pointer(target, blob + layout->nmethod_immutable_data);

    nmethod->code = blob + target_int(target, blob + layout->blob_code);
    nmethod->deopt_handlers[0] = blob + target_int(target, blob + layout->nmethod_deopt_handler);
    nmethod->deopt_handlers[1] =
        blob + target_int(target, blob + layout->nmethod_deopt_handle_handler);
    nmethod->scopes = immutable + target_int(target, blob + layout->nmethod_scopes);
    nmethod->descriptors = immutable + target_int(target, blob + layout->nmethod_descriptors);
    if (layout->version >= 25)
        nmethod->metadata = target_pointer(target, blob + layout->blob_mutable_data) +
                            target_int(target, blob + layout->blob_relocation_size);
    else
        nmethod->metadata = blob + target_int(target, blob + layout->blob_data) +
                            target_number(target, blob + layout->nmethod_metadata, sizeof(u16));
    return nmethod->scopes;
}

void nmethod_read(struct jvm *jvm, const struct blob *blob, struct nmethod *nmethod)
{
    struct target *target = &jvm->target;
    const struct layout *layout = &jvm->layout;
    u64 address = blob->address;
    u64 end = layout->version < 23 ? read_old_parts(jvm, address, nmethod)
                                   : read_new_parts(jvm, address, nmethod);

    nmethod->method = target_pointer(target, address + layout->nmethod_method);
    nmethod->stubs = address + target_int(target, address + layout->nmethod_stubs);
    nmethod->original_pc_offset = target_int(target, address + layout->nmethod_original_pc);
    nmethod->descriptor_count = (u32)(end - nmethod->descriptors) / (layout->descriptor_size ?: 1);
}

static u64 descriptor_pc(struct jvm *jvm, const struct nmethod *nmethod, u64 descriptor)
{
    return nmethod->code + target_int(&jvm->target, descriptor + jvm->layout.descriptor_pc);
}

/* The address of the first at or after `pc`, or 0. */
static u64 find_descriptor(struct jvm *jvm, const struct nmethod *nmethod, u64 pc)
{
    u64 size = jvm->layout.descriptor_size;
    u64 low = 0, high = nmethod->descriptor_count;

    while (low < high) {
        u64 middle = (low + high) / 2;

        if (descriptor_pc(jvm, nmethod, nmethod->descriptors + middle * size) < pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low < nmethod->descriptor_count ? nmethod->descriptors + low * size : 0;
}

bool nmethod_describes(struct jvm *jvm, const struct nmethod *nmethod, u64 pc)
{
    u64 descriptor = find_descriptor(jvm, nmethod, pc);

    return descriptor && descriptor_pc(jvm, nmethod, descriptor) == pc;
}

int nmethod_frames(struct jvm *jvm, const struct nmethod *nmethod, u64 pc,
                   struct frame frames[MOST_SCOPES])
{
    struct target *target = &jvm->target;
    u64 descriptor = find_descriptor(jvm, nmethod, pc);
    u32 scope = descriptor ? target_int(target, descriptor + jvm->layout.descriptor_scope) : 0;
    int count = 0;

    while (scope && count < MOST_SCOPES - 2) {
        struct stream stream = {jvm, nmethod->scopes + scope};
        u32 caller = stream_unsigned(&stream);
        u32 metadata_index = stream_unsigned(&stream) - 1;
        /* Stored plus one, since -1 stands for the entry of a synchronized method. */
        u32 index = (stream_unsigned(&stream) ?: 1) - 1;
        u64 method = target_pointer(target, nmethod->metadata + metadata_index * sizeof(u64));

        /* A caller's scope is written before its callee's. */
        if (stream.broken || caller >= scope)
            break;
        frames[count++] = method_frame(jvm, method_at(jvm, caller ? method : nmethod->method),
                                       index, caller ? FRAME_INLINED : FRAME_JIT);
        if (!caller)
            return count;
        scope = caller;
    }
    if (scope)
        frames[count++] = method_frame(jvm, NULL, NO_INDEX, FRAME_INLINED);
    frames[count++] = method_frame(jvm, method_at(jvm, nmethod->method), NO_INDEX, FRAME_JIT);
    return count;
}
