#include "jvm/hotspot/sites.h"

#include <string.h>

#include "stacks/machine.h"

static struct frame stub_frame(const char *name)
{
    return (struct frame){.name = name, .module = "[jvm]", .kind = FRAME_NATIVE};
}

static bool follows_call(struct jvm *jvm, u64 pc)
{
    u8 before[CODE_NEAR];
    u64 callee;

    return target_read(&jvm->target, pc - sizeof(before), before, sizeof(before)) &&
           machine_is_call(before, pc, &callee);
}

static void read_nmethod_site(struct jvm *jvm, u64 pc, bool interrupted, struct site *site,
                              struct frame *frames)
{
    struct nmethod *nmethod = &site->nmethod;

    nmethod_read(jvm, &site->blob, nmethod);
    site->kind = nmethod->descriptor_count ? SITE_COMPILED : SITE_WRAPPER;
    if (site->kind == SITE_COMPILED &&
        (pc == nmethod->deopt_handlers[0] || pc == nmethod->deopt_handlers[1])) {
        site->kind = SITE_DEOPT_HANDLER;
        site->returnable = true;
        return;
    }
    /* These lie between a call of this method's and the callee, so the method is their caller. */
    if (site->kind == SITE_COMPILED && interrupted && pc >= nmethod->stubs) {
        site->kind = SITE_STUB;
        frames[site->frame_count++] = stub_frame("nmethod stub");
        return;
    }
    site->described = nmethod_describes(jvm, nmethod, pc);
    site->returnable = !interrupted && (site->described || site->follows_call);
    /* A descriptor is for the instructions before it. */
    site->frame_count = nmethod_frames(jvm, nmethod, pc + interrupted, frames);
}

static bool read_stub_site(struct jvm *jvm, u64 pc, bool interrupted, struct site *site,
                           struct frame *frames)
{
    const char *name = code_cache_name(jvm, &site->blob, pc);
    char blob_name[64];

    if (!name)
        return false;
    target_string(&jvm->target, site->blob.address + jvm->layout.blob_name, blob_name,
                  sizeof(blob_name));
    site->returnable = true;
    if (strcmp(name, "Interpreter") == 0) {
        site->kind = SITE_INTERPRETER;
        return true;
    }
    if (pc == target_pointer(&jvm->target, jvm->layout.call_stub_return)) {
        site->kind = SITE_CALL_STUB;
        name = "call_stub";
    } else if (strstr(blob_name, "continuation")) {
        site->kind = SITE_RETURN_BARRIER;
        if (!interrupted && !site->follows_call)
            name = "[virtual thread's frames in the heap]";
    } else {
        site->kind = strstr(name, "I2C/C2I") ? SITE_ADAPTER : SITE_STUB;
        site->returnable = site->follows_call;
    }
    frames[site->frame_count++] = stub_frame(name);
    return true;
}

static struct site *read_site(struct jvm *jvm, const struct blob *blob, u64 pc, bool interrupted)
{
    struct frame frames[MOST_SCOPES];
    struct site head = {.epoch = jvm->target.epoch, .blob = *blob};
    struct site *site;
    size_t size;

    head.follows_call = !interrupted && follows_call(jvm, pc);
    if (blob->is_nmethod)
        read_nmethod_site(jvm, pc, interrupted, &head, frames);
    else if (!read_stub_site(jvm, pc, interrupted, &head, frames))
        return NULL;
    /* Reads that were refused say nothing of the site, and must not be remembered. */
    if (jvm->target.budget < 0)
        return NULL;
    size = head.frame_count * sizeof(*frames);
    site = xcalloc(1, sizeof(*site) + size);
    *site = head;
    memcpy(site->frames, frames, size);
    jvm->cached_bytes += sizeof(*site) + size;
    return site;
}

const struct site *site_at(struct jvm *jvm, u64 pc, bool interrupted)
{
    u64 key = pc << 1 | interrupted;
    struct site *site;
    struct blob blob;

    if (!code_cache_holds(jvm, pc))
        return NULL;
    site = map_get(&jvm->sites, key);
    if (site && target_is_current(&jvm->target, site->epoch))
        return site;
    if (site && (code_cache_still_has(jvm, &site->blob) || jvm->target.gone)) {
        site->epoch = jvm->target.epoch;
        return site;
    }
    free(map_remove(&jvm->sites, key));
    if (!code_cache_find(jvm, pc, &blob))
        return NULL;
    target_trust_since(&jvm->target, blob.first_epoch);
    site = read_site(jvm, &blob, pc, interrupted);
    target_trust_since(&jvm->target, jvm->target.epoch);
    if (site)
        map_put(&jvm->sites, key, site);
    return site;
}
