/* Writing protobuf messages field by field, with no generated code. */
#pragma once

#include "base/alloc.h"
#include "base/out.h"

/* Encoded fields. All zeros is empty; free it with vec_free(). */
typedef VEC(u8) proto;

/* Any of int32, int64, uint32, uint64, bool and enum. */
void proto_number(proto *message, u32 field, i64 value);

/* A string. Bytes that are not UTF-8, which readers refuse, become U+FFFD. */
void proto_text(proto *message, u32 field, const char *text);

/* Bytes, or a message encoded elsewhere. */
void proto_bytes(proto *message, u32 field, const void *bytes, size_t size);

/* Opens a nested message or a packed list. Pass the result to proto_end(), innermost first. */
size_t proto_begin(proto *message, u32 field);
void proto_end(proto *message, size_t begun);

/* Fields that were encoded elsewhere. */
void proto_append(proto *message, const void *bytes, size_t size);

/* One item of a packed list. */
void proto_item(proto *message, i64 value);

/* Writes out the fields so far, of which none may be open, and empties `message`. */
void proto_flush(proto *message, struct out *out);
