// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the median nanoseconds for a round trip through pipes between two
 * processes. Under -icount those are the instructions of every CPU together,
 * as some CPU always has work. The plugin can count only one CPU.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A batch is far shorter than a tick, so most meet none. */
#define TRIPS	32
#define BATCHES	201

static void pass(int from, int to)
{
	char token = 0;

	if ((to >= 0 && write(to, &token, 1) != 1) || read(from, &token, 1) != 1)
		err(1, "pipe");
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(void)
{
	int out[2], back[2];
	long times[BATCHES];

	if (pipe(out) || pipe(back))
		err(1, "pipe");
	if (!fork()) {
		for (pass(out[0], -1);;)
			pass(out[0], back[1]);
	}

	for (int batch = 0; batch < BATCHES; batch++) {
		long start = now();

		for (int trip = 0; trip < TRIPS; trip++)
			pass(back[0], out[1]);
		times[batch] = now() - start;
	}
	qsort(times, BATCHES, sizeof(*times), ascending);
	printf("%.1f\n", (double)times[BATCHES / 2] / TRIPS);
	return 0;
}
