// SPDX-License-Identifier: GPL-2.0
// lab: quick kernels=tuned cpus=2
// lab: full kernels=lts cpus=2
// lab: full kernels=tuned cpus=2 flavor=debug
/*
 * A thread that is moved on its way out of a system call must not come back
 * with rseq naming the CPU that it left.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/rseq.h>

#include "ktap.h"
#include "cpus.h"

#define MOVES	2000

/* The number of moves that have ended, twice, plus 1 while one is under way. */
static unsigned int epoch;
static unsigned int stale, looks;

/* getcpu() reads a register, and sched_getcpu() the rseq area. */
static void *make_calls(void *unused)
{
	for (;;) {
		unsigned int before, cpu, named;

		getppid();
		before = __atomic_load_n(&epoch, __ATOMIC_SEQ_CST);
		getcpu(&cpu, NULL);
		named = sched_getcpu();
		/* Stay out of the kernel, which would fix the area, until the move has ended. */
		while (named != cpu && before & 1) {
			before = __atomic_load_n(&epoch, __ATOMIC_SEQ_CST);
			getcpu(&cpu, NULL);
			named = sched_getcpu();
		}
		if (before == __atomic_load_n(&epoch, __ATOMIC_SEQ_CST) && !(before & 1)) {
			stale += named != cpu;
			looks++;
		}
	}
	return NULL;
}

static void rseq_follows_a_move(void)
{
	static int cpus[MOST_CPUS];
	pthread_t thread;

	if (allowed_cpus(cpus) < 2)
		exit(SKIPPED);
	CHECK(__rseq_size && !pthread_create(&thread, NULL, make_calls, NULL));
	for (int move = 0; move < MOVES; move++) {
		struct cpus to = only_cpu(cpus[move & 1]);

		__atomic_add_fetch(&epoch, 1, __ATOMIC_SEQ_CST);
		CHECK(!pthread_setaffinity_np(thread, sizeof(to), to.sets));
		__atomic_add_fetch(&epoch, 1, __ATOMIC_SEQ_CST);
		usleep(100);
	}
	printf("# %u of %u looks found the wrong CPU, in %d moves\n", stale, looks, MOVES);
	CHECK(looks > MOVES && !stale);
}

int main(void)
{
	static const struct test tests[] = {
		{ "exit_rseq_move", rseq_follows_a_move, "two CPUs" },
		{ }
	};

	return run_tests(tests);
}
