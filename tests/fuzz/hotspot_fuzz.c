/*
 * Damages a model JVM and a sample of it. The input is the JDK's version, a kind of stub, and then
 * changes: a part of the model, two bytes of offset in it, a length, and that many bytes. After
 * each of the first few, a sample is unwound from the place that was changed, if that is code.
 */
#include <stdlib.h>

#include "base/log.h"
#include "tests/unit/hotspot_image.h"

#define MOST_SAMPLES 8

#define PART(member)                                                        \
    {                                                                       \
        offsetof(struct image, member), sizeof(((struct image *)0)->member) \
    }
#define CODE_PARTS 3

static const struct {
    size_t offset;
    size_t size;
} parts[] = {
    PART(compiled.blob.code),
    PART(interpreter.blob.code),
    PART(call_stub.blob.code),
    PART(compiled),
    PART(call_stub),
    PART(stack),
    PART(registers),
    PART(leaf),
    PART(outer),
    {0, offsetof(struct image, fields)},
    {0, sizeof(struct image)},
};

static void take(void *context, const struct frame *frame)
{
    if (strlen(frame->name) + (frame->file ? strlen(frame->file) : 0) == 0 || frame->line < 0)
        abort();
}

static void ignore(const char *message)
{
}

static void choose_stub(struct image *image, u8 kind)
{
    static const char *const names[] = {"StubRoutines", "I2C/C2I", "continuation", "Safepoint"};
    struct image_blob *blob = &image->call_stub.blob;
    const u64 description[] = {0, 0, (u64)image->stub_name + 4, (u64)&blob->code[8],
                               (u64)&blob->code[40]};

    memcpy(image->stub_name, names[kind % 4], strlen(names[kind % 4]) + 1);
    memcpy(image->stub, description, sizeof(description));
    blob->frame_size = kind / 4 % 8;
    image->registers[5] = (u64)&image->stack[kind / 32 * 3 + 3];
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    if (size < 2)
        return 0;

    struct image *image = image_make(16 + data[0] % 11);
    struct runtime *runtime = image_open(image, getpid());

    log_redirect(ignore);
    choose_stub(image, data[1]);
    for (size_t at = 2, changes = 0; at + 4 <= size; changes++) {
        size_t part = data[at] % COUNT_OF(parts);
        size_t offset = (data[at + 1] | data[at + 2] << 8) % parts[part].size;
        size_t length =
            min_i64(data[at + 3] % 64, min_i64(size - at - 4, parts[part].size - offset));
        u8 *place = (u8 *)image + parts[part].offset + offset;

        memcpy(place, data + at + 4, length);
        at += 4 + length;
        if (part < CODE_PARTS)
            image->pc = (u64)place;
        if (changes < MOST_SAMPLES)
            image_unwind(image, runtime, take, NULL);
    }
    image_unwind(image, runtime, take, NULL);
    runtime->free(runtime);
    return 0;
}
