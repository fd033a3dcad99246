#include "jvm/ops/span_sites.h"

#include "base/map.h"
#include "op_messages.h"
#include "tidemark.skel.h"

/* With this many known, all are forgotten. */
#define MAX_FILES 4096

struct place {
    bool searched;
    bool found;
    u64 function; /* its address; 0 for a USDT probe */
};

struct span_files {
    struct tidemark_bpf *bpf;
    const span_list *spans;
    struct map places; /* by binary_key(): one for each cookie */
};

struct span_files *span_files_new(struct tidemark_bpf *bpf, const span_list *spans)
{
    struct span_files *files = xcalloc(1, sizeof(*files));

    files->bpf = bpf;
    files->spans = spans;
    return files;
}

void span_files_free(struct span_files *files)
{
    map_free(&files->places, free);
    free(files);
}

static struct place search(const struct binary *binary, const struct span_point *point)
{
    struct symbol symbol = {0};

    if (!point->provider)
        binary_symbols(binary, &point->name, &symbol, 1);
    if (symbol.function)
        return (struct place){true, true, symbol.address};
    return (struct place){true,
                          !point->on_return && binary_probe(binary, point->provider, point->name)};
}

static const struct place *place_in(struct span_files *files, const struct binary *binary,
                                    u64 cookie)
{
    struct place *places = map_get(&files->places, binary_key(binary));

    if (!places) {
        if (files->places.count == MAX_FILES)
            map_free(&files->places, free);
        places = xcalloc(span_point_count(files->spans), sizeof(*places));
        map_put(&files->places, binary_key(binary), places);
    }
    if (!places[cookie].searched)
        places[cookie] = search(binary, span_point_at(files->spans, cookie));
    return &places[cookie];
}

bool span_sites_have(struct span_files *files, const struct binary *binary, u64 cookie)
{
    return place_in(files, binary, cookie)->found;
}

void span_sites_attach(struct span_files *files, struct links *links, const struct binary *binary,
                       u64 cookie)
{
    const struct span_point *point = span_point_at(files->spans, cookie);
    u64 function = place_in(files, binary, cookie)->function;
    const char *provider = function ? NULL : binary_probe(binary, point->provider, point->name);

    if (provider)
        links_add_probe(links, files->bpf->progs.on_span_probe, binary, provider, point->name,
                        cookie);
    else
        links_add_function(links, files->bpf->progs.on_span_function, binary, function,
                           point->on_return, cookie);
}
