#include "formats/frames.h"

#include "formats/escape.h"
#include "formats/fields.h"

void json_frames(struct out *out, const struct stack *stack)
{
    out_string(out, ",\"frames\":[");
    for (u32 i = 0; stack && i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        out_string(out, i ? ",{\"name\":" : "{\"name\":");
        escape_json(out, frame->name);
        json_text(out, "kind", frame_kind_names[frame->kind]);
        json_text(out, "module", frame->module);
        if (frame->file)
            json_text(out, "file", frame->file);
        if (frame->line)
            json_number(out, "line", frame->line);
        out_char(out, '}');
    }
    out_char(out, ']');
}
