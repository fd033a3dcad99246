#include "stacks/naming.h"

/* Trails differ by address and stacks only by line, so waiting takes more memory than naming. */
#define MAX_POSTPONED_BYTES (8 << 20)

static const char stand_in_name[] = "[unnamed]";

/* A stand-in is a stack of this one frame. */
struct postponed {
    struct frame frame;
    const struct footprint *trail;
    size_t length;
    bool cut;
    const struct stack *named;
};

static const struct stack *name_trail(struct naming *naming, const struct footprint *trail,
                                      size_t length, bool cut)
{
    naming->frames.count = 0;
    for (size_t i = 0; i < length; i++) {
        const struct site_frames *at = trail[i].site ? site_frames(trail[i].site) : NULL;

        if (naming->frames.count >= MAX_FRAMES) {
            cut = true;
            break;
        }
        if (!at)
            *vec_add(&naming->frames) = trail[i].frame;
        for (u32 f = 0; at && f < at->count; f++)
            *vec_add(&naming->frames) = at->frames[f];
    }
    return pool_stack(naming->pool, naming->frames.items, naming->frames.count, cut);
}

const struct stack *naming_stack(struct naming *naming, const footprint_list *footprints, bool cut)
{
    size_t size = footprints->count * sizeof(struct footprint);
    const struct footprint *trail;
    struct postponed *item;

    if (naming->postponed_bytes > MAX_POSTPONED_BYTES)
        naming_catch_up(naming);
    if (!naming->postponing || !size)
        return name_trail(naming, footprints->items, footprints->count, cut);
    trail = intern_bytes(&naming->trails, footprints->items, size);
    item = map_get(&naming->postponed, (u64)trail + cut);
    if (!item) {
        item = xcalloc(1, sizeof(*item));
        *item = (struct postponed){
            {stand_in_name, .kind = FRAME_UNKNOWN}, trail, footprints->count, cut};
        map_put(&naming->postponed, (u64)trail + cut, item);
        naming->postponed_bytes += size;
    }
    return pool_stack(naming->pool, &(const struct frame *){&item->frame}, 1, cut);
}

void naming_catch_up(struct naming *naming)
{
    if (!naming->postponing)
        return;
    map_for_each (entry, &naming->postponed) {
        struct postponed *item = entry->value;

        item->named = name_trail(naming, item->trail, item->length, item->cut);
    }
    map_free(&naming->trails, intern_free);
    naming->postponed_bytes = 0;
    naming->postponing = false;
}

const struct stack *naming_redeem(struct naming *naming, const struct stack *stack)
{
    if (stack->depth != 1 || stack->frames[0]->name != stand_in_name)
        return stack;
    naming_catch_up(naming);
    return ((const struct postponed *)stack->frames[0])->named;
}

void naming_free(struct naming *naming)
{
    vec_free(&naming->frames);
    map_free(&naming->trails, intern_free);
    map_free(&naming->postponed, free);
}
