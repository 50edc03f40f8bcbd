#pragma once
#include <stddef.h>

/* The cores that this process may really use: its affinity mask, capped by its cgroup's CPU quota. */
int cs_usable_cores(void);
/* `cores`, or fewer if this process's cgroup or one above it has a quota, as /proc and /sys under `top` tell it. */
int cs_cores_within_quota(int top, int cores);
/* Calls `work` once for each index below `count`, on up to `threads` threads (0: one per usable core). */
void cs_parallel_for(size_t count, int threads, void (*work)(void *context, size_t index), void *context);
