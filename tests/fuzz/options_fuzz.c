/* Single option values and control lines, with what must hold of each. */
#include <stdint.h>
#include <string.h>

#include "base/parse.h"
#include "base/text.h"
#include "live/control_line.h"
#include "live/perf_names.h"
#include "records/glob.h"
#include "views/cgroup_names.h"
#include "views/serve/address.h"

static void discard(const char *message)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(xcalloc(size + 1, 1), data, size);
    struct perf_event_attr attributes;
    struct control_line line;
    struct cgroup_owner owner;
    struct address address;
    struct glob glob;
    char shown[40];
    i64 number;

    log_redirect(discard);
    if (parse_duration(text, &number) && llabs(number) < SECOND * SECOND &&
        !parse_duration(text_duration(number).text, &number))
        abort();
    parse_integer(text, 1, MAX_TID, &number);
    if (!control_line_parse(&line, text) && line.ids.count)
        abort();
    vec_free(&line.ids);
    perf_name_parse(text, &attributes);
    if (!address_parse(&address, text)) {
        struct address again;

        if (address_parse(&again, address_text(&address).text) ||
            strcmp(again.host, address.host) != 0 || strcmp(again.port, address.port) != 0)
            abort();
    }
    cgroup_owner_of(text, &owner);
    if (text_printable(shown, sizeof(shown), text, 20) > 20)
        abort();
    if (!glob_compile(&glob, text))
        glob_match(&glob, "kworker/0:1-eve");
    free(text);
    return 0;
}
