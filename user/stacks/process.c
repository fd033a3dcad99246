#include "stacks/process.h"

#include <stdio.h>
#include <string.h>

/* What a runtime's look-ups refer to. */
struct offer {
    struct module *module;
    int root;
};

static u64 offered_symbol(const struct runtime_module *offered, const char *name)
{
    const struct offer *offer = offered->context;
    u64 address = module_symbol(offer->module, name, offer->root);

    return address ? address + offered->bias : 0;
}

static void offer_to_runtime(struct process *process, const struct maps_area *area,
                             const struct mapping *mapping)
{
    struct offer offer = {mapping->module, process->maps->root};
    const struct runtime_module offered = {process->maps->pid, area->path, mapping->bias,
                                           offered_symbol, &offer};

    if (!process->runtime)
        process->runtime = hotspot_open(&offered);
}

static bool had_module(const struct process *before, u64 address, const struct module *module)
{
    const struct range *range = before ? ranges_find(&before->ranges, address) : NULL;

    return range && before->mappings[range->value].module == module;
}

static void map_area(struct modules *modules, struct maps_area *area, struct mapping *mapping)
{
    if (!area->path)
        return;
    mapping->module = module_get(modules, area->handle, area->path);
    area->handle = -1;
    if (mapping->module &&
        !module_bias(mapping->module, area->start, area->offset, &mapping->bias)) {
        module_put(mapping->module);
        mapping->module = NULL;
    }
}

struct process *process_new(struct modules *modules, struct maps *maps, struct process *before)
{
    struct process *process = xcalloc(1, sizeof(*process));
    bool continues = before && before->maps->image_id == maps->image_id;

    process->maps = maps;
    process->mappings = xcalloc(maps->areas.count + 1, sizeof(struct mapping));
    if (continues) {
        process->runtime = before->runtime;
        process->jit_map = before->jit_map;
        before->runtime = NULL;
        before->jit_map = NULL;
    }
    for (size_t i = 0; i < maps->areas.count; i++) {
        struct maps_area *area = &maps->areas.items[i];
        struct mapping *mapping = &process->mappings[i];

        ranges_add(&process->ranges, area->start, area->end, i);
        map_area(modules, area, mapping);
        if (mapping->module && !had_module(continues ? before : NULL, area->start, mapping->module))
            offer_to_runtime(process, area, mapping);
    }
    process_free(before);
    return process;
}

void process_free(struct process *process)
{
    if (!process)
        return;
    if (process->runtime)
        process->runtime->free(process->runtime);
    jit_map_free(process->jit_map);
    for (size_t i = 0; i < process->maps->areas.count; i++)
        module_put(process->mappings[i].module);
    free(process->mappings);
    vec_free(&process->ranges);
    maps_free(process->maps);
    free(process);
}

const char *process_jit_name(struct process *process, u64 address, i64 taken_ns)
{
    if (!process->jit_map)
        process->jit_map = jit_map_new();
    jit_map_refresh(process->jit_map, process->maps, taken_ns);
    return jit_map_find(process->jit_map, address);
}

const struct frame *process_loose_frame(struct process *process, struct stack_pool *pool,
                                        u64 address, i64 taken_ns)
{
    const struct range *range = ranges_find(&process->ranges, address);
    const struct maps_area *area = range ? &process->maps->areas.items[range->value] : NULL;
    struct frame frame = {.module = "[jit]", .kind = FRAME_JIT};
    char name[320];

    frame.name = process_jit_name(process, address, taken_ns);
    if (frame.name)
        return pool_frame(pool, &frame);
    frame = (struct frame){.name = "[unknown]", .kind = FRAME_UNKNOWN};
    if (area) {
        frame.module = area->path ? basename(area->path) : "[anon]";
        snprintf(name, sizeof(name), "%s+0x%llx", frame.module,
                 address - area->start + (area->path ? area->offset : 0));
        frame.name = name;
    }
    return pool_frame(pool, &frame);
}
