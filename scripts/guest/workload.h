/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <err.h>
#include <stdbool.h>
#include <sys/types.h>

#define SELF "/bin/lab-workload"

/**
 * struct workload - one operation to count
 * @name: what the lab calls it
 * @setup: runs once, uncounted; may be NULL
 * @run: does the operation @n times
 * @defers: the operation leaves work to RCU callbacks, which must be waited for
 */
struct workload {
	const char *name;
	void (*setup)(void);
	void (*run)(long n);
	bool defers;
};

/* Ends with an entry that has no name. */
extern const struct workload workloads[];

/* Forks a child that is killed and reaped when the measurement ends. */
void spawn_helper(void (*body)(void));

/* Starts a thread that nothing joins. */
void spawn_thread(void *(*body)(void *));

/* Returns the child's status as a shell would report it. */
int wait_for(pid_t child);

/* Keeps this task, and those that it starts, on one CPU. */
void pin(int cpu);

/* Replaces this program by itself @n times, and exits. */
void exec_again(long n);

static inline long check(long ret, const char *what)
{
	if (ret < 0)
		err(1, "%s", what);
	return ret;
}

#endif
