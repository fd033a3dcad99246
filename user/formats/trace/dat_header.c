/* The order of the parts is that of trace-cmd.dat.v6(5). */
#include "formats/trace/dat_header.h"

#include <endian.h>

#include "base/text.h"

/* The header is put together in memory, since each part comes after its size. */
struct header {
    struct out *out;
    VEC(char) bytes;
};

static int keep(void *context, const void *bytes, size_t size)
{
    struct header *header = context;

    vec_reserve(&header->bytes, header->bytes.count + size);
    memcpy(header->bytes.items + header->bytes.count, bytes, size);
    header->bytes.count += size;
    return 0;
}

static void put_u32(struct out *out, u32 value)
{
    out_bytes(out, &value, sizeof(value));
}

static void put_u64(struct out *out, u64 value)
{
    out_bytes(out, &value, sizeof(value));
}

static void put_name(struct out *out, const char *name)
{
    out_bytes(out, name, strlen(name) + 1);
}

static size_t position(const struct header *header)
{
    return header->bytes.count + header->out->used;
}

static size_t begin_sized(struct header *header)
{
    put_u64(header->out, 0);
    return position(header);
}

static void end_sized(struct header *header, size_t begun)
{
    u64 size = position(header) - begun;

    out_drain(header->out);
    memcpy(header->bytes.items + begun - sizeof(size), &size, sizeof(size));
}

static void describe_field(struct out *out, const char *type, const char *name, size_t offset,
                           size_t size)
{
    out_printf(out, "\tfield:%s %s", type, name);
    if (size > sizeof(i64))
        out_printf(out, "[%zu]", size);
    out_printf(out, ";\toffset:%zu;\tsize:%zu;\tsigned:%d;\n", offset, size, *type != 'u');
}

static void describe_pages(struct header *header)
{
    struct out *out = header->out;

    put_name(out, "header_page");

    size_t begun = begin_sized(header);

    out_printf(out,
               "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
               "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
               "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
               "\tfield: char data;\toffset:%d;\tsize:%d;\tsigned:1;\n",
               DAT_PAGE_HEADER, DAT_PAGE_SIZE - DAT_PAGE_HEADER);
    end_sized(header, begun);
    put_name(out, "header_event");
    begun = begin_sized(header);
    out_string(out, "\ttype_len : 5 bits\n\ttime_delta : 27 bits\n\tarray : 32 bits\n");
    end_sized(header, begun);
}

static void describe_printing(struct out *out, const struct tracepoint *tracepoint)
{
    static const char *const conversions[] = {
        [FTRACE_INT] = "d", [FTRACE_LONG] = "lld", [FTRACE_COMM] = "s", [FTRACE_TEXT] = "s"};

    if (tracepoint->print) {
        out_string(out, tracepoint->print);
        return;
    }
    for (const struct ftrace_field *field = tracepoint->fields; field->name; field++) {
        out_printf(out, "%c%s=%%%s", field == tracepoint->fields ? '"' : ' ', field->name,
                   conversions[field->type]);
    }
    out_char(out, '"');
    for (const struct ftrace_field *field = tracepoint->fields; field->name; field++)
        out_printf(out, ", REC->%s", field->name);
}

static void describe_tracepoint(struct header *header, enum tracepoint_id id)
{
    static const char *const types[] = {[FTRACE_INT] = "int",
                                        [FTRACE_LONG] = "long",
                                        [FTRACE_COMM] = "char",
                                        [FTRACE_TEXT] = "char"};
    struct out *out = header->out;
    size_t begun = begin_sized(header);
    size_t offset = sizeof(struct dat_common);

    out_printf(out, "name: %s\nID: %d\nformat:\n", tracepoints[id].name, dat_type(id));
    describe_field(out, "unsigned short", "common_type", 0, 2);
    describe_field(out, "unsigned char", "common_flags", 2, 1);
    describe_field(out, "unsigned char", "common_preempt_count", 3, 1);
    describe_field(out, "int", "common_pid", 4, 4);
    out_char(out, '\n');
    for (const struct ftrace_field *field = tracepoints[id].fields; field->name; field++) {
        describe_field(out, types[field->type], field->name, offset, dat_field_size(field->type));
        offset += dat_field_size(field->type);
    }
    out_string(out, "\nprint fmt: ");
    describe_printing(out, &tracepoints[id]);
    out_char(out, '\n');
    end_sized(header, begun);
}

static int next_system(int first)
{
    int id = first;

    while (id < TRACEPOINT_COUNT && !strcmp(tracepoints[id].system, tracepoints[first].system))
        id++;
    return id;
}

static void describe_systems(struct header *header)
{
    u32 systems = 0;

    for (int id = 0; id < TRACEPOINT_COUNT; id = next_system(id))
        systems++;
    put_u32(header->out, systems);
    for (int id = 0; id < TRACEPOINT_COUNT;) {
        int end = next_system(id);

        put_name(header->out, tracepoints[id].system);
        put_u32(header->out, end - id);
        while (id < end)
            describe_tracepoint(header, id++);
    }
}

static void list_names(struct header *header, const struct map *names)
{
    size_t begun = begin_sized(header);

    map_for_each (entry, names) {
        char name[4 * COMM_SIZE];

        text_printable(name, sizeof(name), entry->value, sizeof(name));
        /* Readers give up on the list at a line with no name. */
        if (name[strspn(name, " ")])
            out_printf(header->out, "%llu %s\n", entry->key, name);
    }
    end_sized(header, begun);
}

static void list_cpus(struct header *header, const struct dat_pages *pages, int cpus)
{
    put_u32(header->out, cpus);
    put_name(header->out, "flyrecord");

    u64 table_end = position(header) + 2 * sizeof(u64) * cpus;
    u64 padding = -table_end % DAT_PAGE_SIZE;
    u64 offset = table_end + padding;

    for (int cpu = 0; cpu < cpus; cpu++) {
        put_u64(header->out, offset);
        put_u64(header->out, dat_pages_size(pages, cpu));
        offset += dat_pages_size(pages, cpu);
    }
    out_repeat(header->out, '\0', (int)padding);
}

void dat_write_header(struct out *out, const struct map *names, const struct dat_pages *pages,
                      int cpus)
{
    struct header header = {0};

    header.out = out_to_sink(keep, &header);
    put_name(header.out, "\x17\x08\x44tracing6");
    out_char(header.out, BYTE_ORDER == BIG_ENDIAN);
    out_char(header.out, sizeof(i64));
    put_u32(header.out, DAT_PAGE_SIZE);
    describe_pages(&header);
    put_u32(header.out, 0); /* ftrace's own formats */
    describe_systems(&header);
    put_u32(header.out, 0); /* kallsyms */
    put_u32(header.out, 0); /* printk formats */
    list_names(&header, names);
    list_cpus(&header, pages, cpus);
    out_close(header.out);
    out_bytes(out, header.bytes.items, header.bytes.count);
    vec_free(&header.bytes);
}
