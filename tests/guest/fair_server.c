// SPDX-License-Identifier: GPL-2.0
// lab: full kernels=stock,tuned icount
/*
 * The fair server must be charged for all that it runs. The guest's clock counts
 * instructions, so the share does not depend on the host.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <time.h>

#include "ktap.h"

#define SERVER		"/sys/kernel/debug/sched/fair_server/cpu0/"

static double seconds(clockid_t clock)
{
	struct timespec now;

	CHECK(!clock_gettime(clock, &now));
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* Beside a real-time task that never yields, fair tasks get the server's 30%, and a tick. */
static void server_keeps_to_its_share(void)
{
	struct sched_param priority = { 1 };
	double start, used, share;
	clockid_t clock;
	pid_t fair;

	put(SERVER "runtime", "60000000");
	put(SERVER "period", "200000000");
	fair = fork();
	while (!fair)
		;
	CHECK(!clock_getcpuclockid(fair, &clock));
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &priority));
	start = seconds(CLOCK_MONOTONIC);
	used = seconds(clock);
	while (seconds(CLOCK_MONOTONIC) < start + 1)
		;
	share = (seconds(clock) - used) / (seconds(CLOCK_MONOTONIC) - start);
	kill(fair, SIGKILL);
	printf("# the fair task's share is %.3f\n", share);
	CHECK(share > 0.25 && share < 0.4);
}

static const struct test tests[] = {
	{ "server_keeps_to_its_share", server_keeps_to_its_share },
	{ }
};

int main(void)
{
	return run_tests(tests);
}
