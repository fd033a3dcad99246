/* One line of --control: "add pid 12", "remove tid 34,35". */
#pragma once

#include "records/selection.h"
#include "settings.h"

struct control_line {
    bool include;
    enum rule_kind kind;
    id_list ids; /* the caller frees it; empty for a blank line or a comment */
};

/* False if it is no such line. */
bool control_line_parse(struct control_line *line, const char *text);
