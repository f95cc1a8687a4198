// SPDX-License-Identifier: GPL-2.0
// lab: all cpus=12 threads=4 icount
// lab: quick kernels=steal
// lab: extra kernels=steal-only
/*
 * What the scheduler's two searches find and cost: that for a task to move off
 * a marked CPU, and that for a CPU to take it. The last of 3 cores is marked.
 * Under -icount a nanosecond is an instruction, on any CPU.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "ktap.h"
#include "steal_cpus.h"

#define THREADS		4
#define ALL		0xfff
#define HERE		0x100
#define OFFLINE_CPU	11

#define TICK_NS		10000000
#define TICKS		9
#define STEP_LOOPS	200
#define GAP_NS		1000
#define FEW		20
#define MANY		2000
#define PER_TICK	32

/* The test outranks everything else on the first marked CPU. */
static void begin(void)
{
	mark("8-11");
	set_online(OFFLINE_CPU, false);
	set_affinity(0, HERE);
	set_policy(0, SCHED_FIFO | SCHED_RESET_ON_FORK, 50);
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* One of the crowd has reached a CPU that is not marked. */
static bool escaped;

static int one_of_the_crowd(void *unused)
{
	unsigned int cpu;

	while (!syscall(SYS_getcpu, &cpu, NULL, NULL) && 1 << cpu == HERE)
		;
	__atomic_store_n(&escaped, true, __ATOMIC_RELAXED);
	return 0;
}

/* Queues @count threads behind the caller, and returns the last. */
static pid_t crowd(int count, int policy)
{
	static _Alignas(16) char stacks[MANY][1024];
	static int used;
	pid_t tid = 0;

	while (count--) {
		CHECK(used < MANY);
		tid = clone(one_of_the_crowd, stacks[used++] + sizeof(*stacks),
			    CLONE_VM | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, NULL);
		CHECK(tid > 0);
		set_policy(tid, policy, policy != SCHED_OTHER);
	}
	return tid;
}

/* Returns how much of a tick's length went in gaps between readings of the clock. */
static long time_lost(void)
{
	long start = now(), last = start, lost = 0;

	while (last < start + TICK_NS) {
		long step;

		for (int i = 0; i < STEP_LOOPS; i++)
			asm volatile("");
		step = now() - last;
		last += step;
		if (step > GAP_NS)
			lost += step;
	}
	return lost;
}

static int ascending(const void *a, const void *b)
{
	return *(const long *)a - *(const long *)b;
}

static long tick_cost(void)
{
	long costs[TICKS];

	for (int i = 0; i < TICKS; i++)
		costs[i] = time_lost();
	qsort(costs, TICKS, sizeof(*costs), ascending);
	return costs[TICKS / 2];
}

static void tick_is_bounded(int policy, unsigned long cpus)
{
	long few, many;

	begin();
	/* The default follows the size of memory, and is below MANY. */
	put("/proc/sys/kernel/threads-max", "4000");
	/* Their ticks would count too. CPU 0 stays, as the refuge. */
	for (int cpu = 1; cpu < OFFLINE_CPU; cpu++)
		set_online(cpu, 1 << cpu == HERE);
	/* So would the freeing of an earlier test's crowd, which takes two grace periods. */
	for (int i = 0; i < 2; i++)
		put("/sys/module/rcutree/parameters/do_rcu_barrier", "1");
	set_affinity(0, cpus);
	crowd(FEW, policy);
	few = tick_cost();
	crowd(MANY - FEW, policy);
	many = tick_cost();
	printf("# note: policy %d, CPUs %#lx: a tick is %ld instructions with %d tasks, %ld with %d\n",
	       policy, cpus, few, FEW, many, MANY);
	CHECK(!escaped);
	CHECK(few > 0 && many <= 2 * few);
}

static void tick_with_pinned_tasks(void)
{
	tick_is_bounded(SCHED_OTHER, HERE);
}

/* A second CPU has each task searched for a refuge, and puts these on the list. */
static void tick_with_confined_tasks(void)
{
	tick_is_bounded(SCHED_OTHER, HERE | 1 << OFFLINE_CPU);
}

static void tick_with_confined_realtime_tasks(void)
{
	tick_is_bounded(SCHED_FIFO, HERE | 1 << OFFLINE_CPU);
}

/* It is several ticks' search from either end of the queue, and never gets to run there. */
static void a_task_deep_in_the_queue_leaves(void)
{
	const int ticks = 4;
	pid_t deep;

	begin();
	/* Their balancing turns the queue too, and can put a task off for a lap. */
	set_online(9, false);
	set_online(10, false);
	deep = crowd(ticks * PER_TICK, SCHED_OTHER);
	crowd(ticks * PER_TICK, SCHED_OTHER);
	set_affinity(deep, ALL);
	for (int i = 0; i < 2 * ticks + 2; i++)
		time_lost();
	CHECK(__atomic_load_n(&escaped, __ATOMIC_RELAXED));
}

/* The running task is the last that a search of the queue would come to. */
static void the_running_task_leaves_a_crowd(void)
{
	begin();
	crowd(10 * PER_TICK, SCHED_OTHER);
	set_policy(0, SCHED_OTHER, 0);
	CHECK(nice(-20) == -20);
	set_affinity(0, ALL);
	for (int i = 0; i < 3 && 1 << sched_getcpu() == HERE; i++)
		time_lost();
	CHECK(sched_getcpu() < 2 * THREADS);
}

/* Four tasks fell asleep on a marked CPU. They would all fit in the first core. */
static void wakeups_spread_over_the_cores(void)
{
	int *on_core = mmap(NULL, 3 * sizeof(int), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pids[THREADS];

	begin();
	CHECK(on_core != MAP_FAILED);
	for (int i = 0; i < THREADS; i++) {
		pids[i] = fork();
		if (!pids[i]) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			set_affinity(0, HERE << 1);
			raise(SIGSTOP);
			__atomic_fetch_add(&on_core[sched_getcpu() / THREADS], 1, __ATOMIC_RELAXED);
			for (;;)
				;
		}
		CHECK(waitpid(pids[i], NULL, WUNTRACED) == pids[i]);
	}
	usleep(100000);
	for (int i = 0; i < THREADS; i++) {
		set_affinity(pids[i], ALL);
		CHECK(!kill(pids[i], SIGCONT));
	}
	while (on_core[0] + on_core[1] + on_core[2] < THREADS)
		usleep(1000);
	printf("# the cores got %d, %d and %d\n", on_core[0], on_core[1], on_core[2]);
	CHECK(on_core[0] == 2 && on_core[1] == 2);
}

static const struct test tests[] = {
	{ "wakeups_spread_over_the_cores", wakeups_spread_over_the_cores },
	{ "a_task_deep_in_the_queue_leaves", a_task_deep_in_the_queue_leaves },
	{ "the_running_task_leaves_a_crowd", the_running_task_leaves_a_crowd },
	{ "tick_with_pinned_tasks", tick_with_pinned_tasks },
	{ "tick_with_confined_tasks", tick_with_confined_tasks },
	{ "tick_with_confined_realtime_tasks", tick_with_confined_realtime_tasks },
	{ }
};

int main(void)
{
	return run_tests(tests);
}
