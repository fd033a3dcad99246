#include "jvm/ops/span_sites.h"

#include "base/map.h"
#include "jvm/ops/quick_link.h"
#include "op_messages.h"
#include "tidemark.skel.h"

/* With this many known, all are forgotten. */
#define MAX_FILES 4096

/* One point in one file. */
struct point_places {
    bool searched;
    place_list places;
};

struct file {
    size_t count;
    struct point_places points[]; /* by cookie */
};

struct span_files {
    struct tidemark_bpf *bpf;
    const span_list *spans;
    bool quick_links;
    struct map known; /* by binary_key() */
};

struct span_files *span_files_new(struct tidemark_bpf *bpf, const span_list *spans)
{
    struct span_files *files = xcalloc(1, sizeof(*files));

    files->bpf = bpf;
    files->spans = spans;
    files->quick_links = spans->count && quick_link_works(bpf->progs.on_span_quick);
    return files;
}

static void free_file(void *value)
{
    struct file *file = value;

    for (size_t i = 0; i < file->count; i++)
        vec_free(&file->points[i].places);
    free(file);
}

void span_files_free(struct span_files *files)
{
    map_free(&files->known, free_file);
    free(files);
}

static void search(const struct binary *binary, const struct span *span,
                   const struct span_point *point, place_list *places)
{
    if (!point->provider)
        binary_functions(binary, point->name, places);
    if (!places->count && !point->on_return)
        binary_probe(binary, point->provider, point->name, places);
    if (places->count == MAX_PLACES) {
        log_note("--span %s: a file has '%s' in over %d places, which is too many to probe",
                 span->name, point->name, MAX_PLACES - 1);
        places->count = 0;
    }
    /* Go's runtime moves stacks, and dies at the return address that the kernel puts in. */
    if (places->count && span->points[1].on_return && strchr(point->name, '.') &&
        binary_is_go(binary)) {
        if (point->on_return)
            log_note("--span %s: a probe on the return of a Go function would crash its program: "
                     "end the span at another function",
                     span->name);
        places->count = 0;
    }
}

static const place_list *places_in(struct span_files *files, const struct binary *binary,
                                   u64 cookie)
{
    struct file *file = map_get(&files->known, binary_key(binary));
    size_t count = span_point_count(files->spans);

    if (!file) {
        if (files->known.count == MAX_FILES)
            map_free(&files->known, free_file);
        file = xcalloc(1, sizeof(*file) + count * sizeof(*file->points));
        file->count = count;
        map_put(&files->known, binary_key(binary), file);
    }

    struct point_places *point = &file->points[cookie];

    if (!point->searched)
        search(binary, &files->spans->items[cookie / 2], span_point_at(files->spans, cookie),
               &point->places);
    point->searched = true;
    return &point->places;
}

bool span_sites_have(struct span_files *files, const struct binary *binary, u64 cookie)
{
    return places_in(files, binary, cookie)->count;
}

void span_sites_attach(struct span_files *files, struct links *links, const struct binary *binary,
                       u64 cookie)
{
    const place_list *places = places_in(files, binary, cookie);
    bool on_return = span_point_at(files->spans, cookie)->on_return;

    vec_for_each (place, places) {
        if (files->quick_links && links->may_be_quick)
            links_add_quick(links, files->bpf->progs.on_span_quick, binary, *place, on_return,
                            cookie);
        else
            links_add_place(links, files->bpf->progs.on_span, binary, *place, on_return, cookie);
    }
}
