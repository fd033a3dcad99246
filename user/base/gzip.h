/* Output compressed on its way to other output. */
#pragma once

#include "base/out.h"

struct gzip;

/* What is written to gzip_input() reaches `to` as one gzip member. `level` is zlib's, 1 to 9. */
struct gzip *gzip_new(struct out *to, int level);
struct out *gzip_input(const struct gzip *gzip);

/* Ends the member and frees. `to` stays open. */
void gzip_finish(struct gzip *gzip);
