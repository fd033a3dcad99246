/* Commands and their flags. Each is written down once, in its own file, and registers itself. */
#pragma once

#include "base/out.h"
#include "records/source.h"

struct flag {
    const char *name;
    char letter;     /* or 0 */
    const char *arg; /* "T", "FILE", ...; NULL when it takes none */
    const char *help;
    /* Stores `text` in `value`. Returns 0 or BAD_USAGE. */
    int (*set)(const struct flag *flag, const char *text);
    void *value;
    const char *const *choices; /* ended by NULL; for flag_choice() and for completion */
};

/* Setters, by the type that `value` points to. */
int flag_true(const struct flag *flag, const char *text);     /* bool */
int flag_text(const struct flag *flag, const char *text);     /* const char * */
int flag_texts(const struct flag *flag, const char *text);    /* text_list, one for each use */
int flag_duration(const struct flag *flag, const char *text); /* i64, 0 or more */
int flag_count(const struct flag *flag, const char *text);    /* i64, 0 or more */
int flag_choice(const struct flag *flag, const char *text);   /* int or enum: index in choices */
int flag_grouping(const struct flag *flag, const char *text); /* struct grouping */

struct command;

/* The values that a flag takes under a command, or NULL. Those of --format are the command's. */
const char *const *flag_choices(const struct command *command, const struct flag *flag);

/* "a, b or c", allocated. */
char *choices_text(const char *const *choices);

/* What the flags that most commands share have asked for. */
struct request {
    const struct command *command;
    struct source_config source;
    int format;            /* an index into command->formats */
    const char *output;    /* NULL: standard output */
    char *const *operands; /* ended by NULL; only for a command with `operands` */
};

/* The one request of this process, for flags to point into. */
extern struct request request;

/* Flags that several commands take, with what they do to the source. */
struct flag_group {
    const char *title;
    int rank;                 /* the order in help, and of the hooks below */
    const char *commands;     /* the names of those that take it, divided by spaces; NULL: all */
    const struct flag *flags; /* ended by one with no name */
    /* Optional. Adjusts request.source, after the command has and before the source opens. */
    int (*prepare)(void);
    /* Optional. Lays a stage over the open source. On failure it leaves the source as it was. */
    int (*wrap)(struct source **source);
};

struct example {
    const char *line;
    const char *purpose;
};

struct command {
    const char *name;
    int rank;            /* the order in help */
    const char *summary; /* one line */
    const char *description;
    const struct example *examples; /* ended by one with no line */
    const struct flag *flags;       /* its own, ended by one with no name; may be NULL */
    const char *const *formats;     /* for -f, the default first, ended by NULL; may be NULL */
    const char *operands;           /* for the usage line, if it takes any but -- PROGRAM */
    bool hidden;
    /* Returns the exit status, FAILED or BAD_USAGE. */
    int (*run)(void);
};

#define REGISTER(type, section_name, object) \
    static const type *const object##_entry __attribute__((used, section(section_name))) = &(object)
#define REGISTER_COMMAND(object) REGISTER(struct command, "tidemark_commands", object)
#define REGISTER_FLAG_GROUP(object) REGISTER(struct flag_group, "tidemark_flag_groups", object)

/* The commands that are not hidden, by rank. Free it with vec_free(). */
typedef VEC(const struct command *) command_list;
command_list commands_visible(void);

/* NULL if there is none of this name. */
const struct command *command_find(const char *name);

/* What follows the options in its usage line. */
const char *command_operands(const struct command *command);

/* The groups that a command takes, by rank, its own flags first, ended by NULL. Free the array. */
const struct flag_group **command_groups(const struct command *command);

/* The flags of all those groups. Free it with vec_free(). */
typedef VEC(const struct flag *) flag_list;
flag_list command_flags(const struct command *command);

#define TRACING_COMMANDS "stat top trace record why profile gc serve"

/* Whether a command takes the flags of selection, and with them -- PROGRAM. */
bool command_traces(const struct command *command);

/* Whether the user gave the flag with this long name. */
bool flag_given(const char *name);

/* Whether two paths, which may be NULL, name one regular file. */
bool same_file(const char *a, const char *b);

/* Runs the groups' hooks and opens request.source. */
int request_open(struct source **source);

/*
 * The usual body of a command: opens the output and the source, gives `handle` each event, flushes
 * after EVENT_START, _TICK, _REPORT and _END, and closes both. `handle` returns 0 or FAILED. The
 * result is that of command->run.
 */
typedef int event_handler(void *context, struct out *out, struct source *source,
                          const struct event *event);
int request_stream(event_handler *handle, void *context);
