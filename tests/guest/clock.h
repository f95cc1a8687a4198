/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Monotonic time in nanoseconds. Under icount a nanosecond is an instruction.
 */
#include <time.h>

#define SECOND		1000000000L

static inline long now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * SECOND + t.tv_nsec;
}

static inline struct timespec timespec_of(long time)
{
	return (struct timespec){ time / SECOND, time % SECOND };
}
