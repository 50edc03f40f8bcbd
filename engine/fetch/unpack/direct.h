#pragma once
#include "util/arena.h"

/* Writes a large library straight to a local disk, in the background. Filling the page cache and writing it back
 * takes a quarter as long as decoding zstd does, and a program reads only parts of such a library. */
struct cs_direct;

/* Takes over the writing of the empty file `fd`. NULL if that would not pay for such a file, or cannot be done. */
struct cs_direct *cs_direct_start(int fd, const char *name, uint64_t size);
/* False, with errno set, if this or an earlier write failed. */
bool cs_direct_write(struct cs_direct *direct, const void *bytes, size_t length);
/* Writes what is left, waits, and frees `direct`, which may be NULL. False, with errno set, if any write failed. */
bool cs_direct_finish(struct cs_direct *direct);
