// SPDX-License-Identifier: GPL-2.0
// lab: all cpus=2
// lab: quick kernels=tuned
// lab: full kernels=stock
// lab: full kernels=tuned flavor=debug
/*
 * A process's private futex hash is replaced while its threads use it. A lookup
 * that kept the old hash would lose a wake, and a miscounted reference would
 * keep the replacement waiting.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "ktap.h"

/* The C library's headers may lack these. */
#define FUTEX_HASH	78
#define SET_SLOTS	1
#define GET_SLOTS	2

#define PLAYERS		2
#define RESIZES		24
#define TURNS		50
#define SECONDS		90

static atomic_uint turn;

/* A player sleeps until its turn, so one lost wake stops them both. */
static void *play(void *argument)
{
	unsigned long player = (unsigned long)argument;

	for (;;) {
		unsigned int now = turn;

		if (now % PLAYERS == player) {
			turn++;
			CHECK(syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1) >= 0);
		} else if (syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, now, NULL)) {
			CHECK(errno == EAGAIN);
		}
	}
	return NULL;
}

static void resize_under_load(void)
{
	pthread_t thread;

	for (unsigned long player = 0; player < PLAYERS; player++)
		CHECK(!pthread_create(&thread, NULL, play, (void *)player));

	for (int i = 0; i < RESIZES; i++) {
		long slots = 2L << i % 6;
		unsigned int before;

		CHECK(!prctl(FUTEX_HASH, SET_SLOTS, slots, 0L, 0L));
		CHECK(prctl(FUTEX_HASH, GET_SLOTS, 0L, 0L, 0L) == slots);
		for (before = turn; turn - before < TURNS;)
			usleep(1000);
	}
}

/*
 * No signal ends the wait for a replacement, so it is a child that waits. It
 * prints to the console, because the guest stays up while our output is open.
 */
static void resize_in_time(void)
{
	pid_t pid = fork();

	alarm(SECONDS);
	if (pid) {
		CHECK(!status_of(pid));
		return;
	}
	CHECK(freopen("/dev/console", "w", stdout));
	close(STDERR_FILENO);
	resize_under_load();
}

int main(void)
{
	static const struct test tests[] = {
		{ "futex_resize", resize_in_time },
		{ }
	};

	return run_tests(tests);
}
