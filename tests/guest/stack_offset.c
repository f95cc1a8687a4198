// SPDX-License-Identifier: GPL-2.0
// lab: extra kernels=tuned flavor=distro
/*
 * Several system calls share one random draw. Each must still get any of the 64
 * stack offsets, whatever the calls before it got. A probe reads the offsets.
 */
#define _GNU_SOURCE
#include <limits.h>
#include <sys/mount.h>

#include "ktap.h"

#define TRACING		"/sys/kernel/tracing"
#define OFFSETS		64
#define ALIGNMENT	16
#define PAIRS		(OFFSETS * OFFSETS)
#define CALLS		(10 * PAIRS)
/* Beyond the five calls that share a draw. */
#define FURTHEST	6

static unsigned long offsets[CALLS];

static void read_offsets(void)
{
	unsigned long lowest = ULONG_MAX;
	char line[256], *field;
	int count = 0;
	FILE *trace;

	CHECK(!mount("none", TRACING, "tracefs", 0, NULL));
	put(TRACING "/buffer_size_kb", "4096");
	put(TRACING "/kprobe_events", "p:stack sys_getppid sp=$stack");
	put(TRACING "/events/kprobes/stack/enable", "1");
	for (int i = 0; i < CALLS; i++)
		getppid();
	put(TRACING "/events/kprobes/stack/enable", "0");

	trace = fopen(TRACING "/trace", "r");
	CHECK(trace);
	while (fgets(line, sizeof(line), trace)) {
		field = strstr(line, " sp=");
		if (!field)
			continue;
		CHECK(count < CALLS);
		offsets[count] = strtoul(field + 4, NULL, 16);
		if (offsets[count] < lowest)
			lowest = offsets[count];
		count++;
	}
	CHECK(count == CALLS);
	for (int i = 0; i < CALLS; i++) {
		offsets[i] = (offsets[i] - lowest) / ALIGNMENT;
		CHECK(offsets[i] < OFFSETS);
	}
}

/* Pearson's statistic for @counts, if every cell is as likely. */
static double chi_square(const int *counts, int cells)
{
	double total = 0, squares = 0;

	for (int i = 0; i < cells; i++) {
		total += counts[i];
		squares += (double)counts[i] * counts[i];
	}
	return squares * cells / total - total;
}

/* The limits are over eight standard deviations above the means, 63 and 4,095. */
static void even(void)
{
	int counts[OFFSETS] = { };

	for (int i = 0; i < CALLS; i++)
		counts[offsets[i]]++;
	printf("# chi-square %.0f\n", chi_square(counts, OFFSETS));
	CHECK(chi_square(counts, OFFSETS) < 180);
}

static void independent(void)
{
	for (int apart = 1; apart <= FURTHEST; apart++) {
		int counts[PAIRS] = { };

		for (int i = apart; i < CALLS; i++)
			counts[offsets[i - apart] * OFFSETS + offsets[i]]++;
		printf("# %d apart: chi-square %.0f\n", apart, chi_square(counts, PAIRS));
		CHECK(chi_square(counts, PAIRS) < 4900);
	}
}

static const struct test tests[] = {
	{ "offsets_even", even },
	{ "offsets_independent", independent },
	{ }
};

int main(void)
{
	read_offsets();
	return run_tests(tests);
}
