/* pprof's format: a gzipped perftools.profiles.Profile. Tables are written as they are first used.
 */
#include "base/gzip.h"
#include "formats/numbering.h"
#include "formats/profile/formats.h"
#include "formats/proto.h"
#include "records/thread.h"

/* Field numbers, from profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_COMMENT = 13,
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER
};
enum {
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10
};
enum {
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4
};
enum {
    ID = 1
};

#define GZIP_LEVEL 6

struct writer {
    struct out *out;
    proto tables; /* what the sample at hand refers to */
    proto sample;
    struct numbering strings, mappings, functions, locations;
    struct stack_pool stand_ins;
};

/* This and the three below add to `tables`, in which no message may be open. */
static i64 string_id(struct writer *writer, const char *text)
{
    i64 id = 0;

    if (text && *text && number_of(&writer->strings, text, strlen(text), &id))
        proto_text(&writer->tables, PROFILE_STRING, text);
    return id;
}

static i64 mapping_id(struct writer *writer, const char *module)
{
    i64 file = string_id(writer, module), id;

    if (!number_of(&writer->mappings, &file, sizeof(file), &id))
        return id;
    size_t mapping = proto_begin(&writer->tables, PROFILE_MAPPING);
    proto_number(&writer->tables, ID, id);
    proto_number(&writer->tables, MAPPING_FILE, file);
    /* These say that the names are final, so that pprof does not look for the file. */
    for (int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        proto_number(&writer->tables, field, true);
    proto_end(&writer->tables, mapping);
    return id;
}

static i64 function_id(struct writer *writer, const struct frame *frame)
{
    i64 key[2], id;

    key[0] = string_id(writer, frame->name);
    key[1] = string_id(writer, frame->file);
    if (!number_of(&writer->functions, key, sizeof(key), &id))
        return id;
    size_t function = proto_begin(&writer->tables, PROFILE_FUNCTION);
    proto_number(&writer->tables, ID, id);
    proto_number(&writer->tables, FUNCTION_NAME, key[0]);
    proto_number(&writer->tables, FUNCTION_FILE, key[1]);
    proto_end(&writer->tables, function);
    return id;
}

/* A location is a frame with those that were inlined into it, innermost first. */
static i64 location_id(struct writer *writer, const struct frame *const *frames, u32 count)
{
    proto location = {0};
    i64 id;

    if (!number_of(&writer->locations, frames, count * sizeof(*frames), &id))
        return id;
    proto_number(&location, ID, id);
    proto_number(&location, LOCATION_MAPPING, mapping_id(writer, frames[count - 1]->module));
    for (u32 i = 0; i < count; i++) {
        size_t line = proto_begin(&location, LOCATION_LINE);

        proto_number(&location, LINE_FUNCTION, function_id(writer, frames[i]));
        proto_number(&location, LINE_NUMBER, frames[i]->line);
        proto_end(&location, line);
    }
    proto_bytes(&writer->tables, PROFILE_LOCATION, location.items, location.count);
    vec_free(&location);
    return id;
}

static void add_stand_in(struct writer *writer, const char *name)
{
    const struct frame *frame = pool_frame(&writer->stand_ins, &(struct frame){.name = name});

    proto_item(&writer->sample, location_id(writer, &frame, 1));
}

static void add_locations(struct writer *writer, const struct profile_entry *entry)
{
    const struct stack *stack = entry->stack;
    size_t list = proto_begin(&writer->sample, SAMPLE_LOCATIONS);

    if (profile_stand_in(entry))
        add_stand_in(writer, profile_stand_in(entry));
    for (u32 first = 0, i = 0; stack && i < stack->depth; i++) {
        if (stack->frames[i]->kind == FRAME_INLINED && i + 1 < stack->depth)
            continue;
        proto_item(&writer->sample, location_id(writer, stack->frames + first, i + 1 - first));
        first = i + 1;
    }
    if (stack && stack->cut)
        add_stand_in(writer, CUT_FRAME);
    proto_end(&writer->sample, list);
}

static void add_label(struct writer *writer, const char *key, u32 field, i64 value)
{
    if (value <= 0)
        return;
    size_t label = proto_begin(&writer->sample, SAMPLE_LABEL);
    proto_number(&writer->sample, LABEL_KEY, string_id(writer, key));
    proto_number(&writer->sample, field, value);
    proto_end(&writer->sample, label);
}

/* A baseline is negated and labelled, as pprof's own -diff_base does it. */
static void write_sample(struct writer *writer, const struct profile_entry *entry, int sign)
{
    add_locations(writer, entry);
    size_t values = proto_begin(&writer->sample, SAMPLE_VALUES);
    proto_item(&writer->sample, sign * entry->samples);
    proto_item(&writer->sample, sign * entry->weight);
    proto_end(&writer->sample, values);
    add_label(writer, "pid", LABEL_NUMBER, entry->thread->pid);
    add_label(writer, "tid", LABEL_NUMBER, entry->thread->tid);
    add_label(writer, "comm", LABEL_TEXT, string_id(writer, entry->thread->comm));
    add_label(writer, "state", LABEL_TEXT, string_id(writer, state_name(entry->state)));
    if (sign < 0)
        add_label(writer, "pprof::base", LABEL_TEXT, string_id(writer, "true"));
    proto_bytes(&writer->tables, PROFILE_SAMPLE, writer->sample.items, writer->sample.count);
    writer->sample.count = 0;
    proto_flush(&writer->tables, writer->out);
}

static void add_sample_type(struct writer *writer, const char *name, const char *unit)
{
    i64 name_id = string_id(writer, name), unit_id = string_id(writer, unit);
    size_t type = proto_begin(&writer->tables, PROFILE_SAMPLE_TYPE);

    proto_number(&writer->tables, TYPE_NAME, name_id);
    proto_number(&writer->tables, TYPE_UNIT, unit_id);
    proto_end(&writer->tables, type);
}

static void add_comment(void *context, const char *sentence)
{
    struct writer *writer = context;

    proto_number(&writer->tables, PROFILE_COMMENT, string_id(writer, sentence));
}

static void write_message(struct out *out, const struct profile_output *output)
{
    const struct profile *profile = output->profile;
    struct writer writer = {.out = out};

    proto_text(&writer.tables, PROFILE_STRING, "");
    add_sample_type(&writer, "samples", "count");
    add_sample_type(&writer, profile->unit ? profile->unit : profile_mode_names[profile->mode],
                    profile->unit ? "count" : "nanoseconds");
    if (profile->dur_ns != UNMEASURED) {
        proto_number(&writer.tables, PROFILE_TIME, profile->realtime_ns);
        proto_number(&writer.tables, PROFILE_DURATION, profile->dur_ns);
    }
    profile_caveats(output, add_comment, &writer);
    proto_flush(&writer.tables, out);
    vec_for_each (entry, &profile->entries)
        write_sample(&writer, entry, 1);
    for (size_t i = 0; output->baseline && i < output->baseline->entries.count; i++)
        write_sample(&writer, &output->baseline->entries.items[i], -1);

    vec_free(&writer.tables);
    vec_free(&writer.sample);
    numbering_free(&writer.strings);
    numbering_free(&writer.mappings);
    numbering_free(&writer.functions);
    numbering_free(&writer.locations);
    pool_free(&writer.stand_ins);
}

void profile_write_pprof(struct out *out, const struct profile_output *output)
{
    struct gzip *gzip = gzip_new(out, GZIP_LEVEL);

    write_message(gzip_input(gzip), output);
    gzip_finish(gzip);
}
