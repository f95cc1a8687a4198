/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STORM_H
#define STORM_H

#include <linux/membarrier.h>
#include <sys/syscall.h>

#include "../guest/ktap.h"
#include "../guest/clock.h"
#include "modules/spread.h"

/**
 * struct source - something that asks the kernel for an event, over and over
 * @rounds: how many events have come
 * @due: when the next one should, or 0 before the first
 * @latest: the most that one has been late, in nanoseconds
 * @seed: for nrand48()
 */
struct source {
	long rounds;
	long due;
	long latest;
	unsigned short seed[3];
};

/**
 * struct storm - what the processes share
 * @timer: the wake-ups of a real-time task on the victim's CPU
 * @ipi: the calls to that CPU from another
 * @signals: a path's own timers, of which one can interrupt the other's delivery
 * @stretch: the factor on every gap
 * @victim: the process that is being interrupted, if it handles SIGUSR1
 */
struct storm {
	struct source timer, ipi, signals[2];
	unsigned int stretch;
	pid_t victim;
};

extern struct storm *storm;

/* Chooses the time of the next event. A signal handler may call it. */
static inline struct timespec expect_soon(struct source *source, unsigned int scale)
{
	long due = now() + (long)storm->stretch * spread(nrand48(source->seed), scale);

	__atomic_store_n(&source->due, due, __ATOMIC_RELAXED);
	return timespec_of(due);
}

static inline void arrived(struct source *source)
{
	long late = now() - source->due;

	if (late > source->latest)
		source->latest = late;
	__atomic_store_n(&source->rounds, source->rounds + 1, __ATOMIC_RELAXED);
}

static inline void membarrier(int command)
{
	CHECK(!syscall(SYS_membarrier, command, 0, 0));
}

/* Takes the path @name for ever, among signals. */
void run_path(const char *name);

#endif
