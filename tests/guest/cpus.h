/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds CPUs on a machine where some may be offline. Include it after ktap.h.
 */
#include <sched.h>

/* The most that powerpc allows, which is more than a cpu_set_t holds. */
#define MOST_CPUS	8192

struct cpus {
	cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

static inline struct cpus only_cpu(int cpu)
{
	struct cpus cpus = { };

	CPU_SET_S(cpu, sizeof(cpus), cpus.sets);
	return cpus;
}

static inline void move_to_cpu(int cpu)
{
	struct cpus cpus = only_cpu(cpu);

	CHECK(!sched_setaffinity(0, sizeof(cpus), cpus.sets));
}

static inline void stay_on_this_cpu(void)
{
	move_to_cpu(sched_getcpu());
}

/* Fills @list with the CPUs that this thread may use, in order, and returns how many. */
static inline int allowed_cpus(int list[MOST_CPUS])
{
	struct cpus cpus;
	int count = 0;

	CHECK(!sched_getaffinity(0, sizeof(cpus), cpus.sets));
	for (int cpu = 0; cpu < MOST_CPUS; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(cpus), cpus.sets))
			list[count++] = cpu;
	return count;
}
