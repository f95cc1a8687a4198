// SPDX-License-Identifier: GPL-2.0
// lab: all kernels=steal cpus=8 threads=2
// lab: quick skips=cpusets_confine
// lab: extra flavor=debug
// lab: extra flavor=debug icount args=ticks
// lab: extra kernels=steal-only skips=cpusets_confine
/*
 * Where tasks run while CPUs are marked in /sys/devices/system/cpu/paravirt.
 * With "ticks", how soon they leave; that needs -icount, where the speed of
 * the host plays no part.
 */
#define _GNU_SOURCE
#include <sys/mount.h>
#include <sys/stat.h>

#include "ktap.h"
#include "steal_workers.h"

#define CGROUPS		"/sys/fs/cgroup"
#define FEW_TICKS	3

static bool count_ticks;

static bool file_holds(const char *path, const char *text)
{
	int fd = open(path, O_RDONLY);
	char found[64] = "";

	CHECK(read(fd, found, sizeof(found) - 1) >= 0);
	close(fd);
	return !strcmp(found, text);
}

/* Undoes what the last test did. The test itself outranks its workers. */
static void begin(void)
{
	for (int cpu = 0; cpu < CPUS; cpu++)
		set_online(cpu, true);
	mark("\n");
	set_affinity(0, ALL);
	set_policy(0, SCHED_FIFO | SCHED_RESET_ON_FORK, 50);
}

static void leave_and_return(int count, int policy)
{
	struct worker *all;
	long ticks;

	begin();
	all = start(count, SPINS, policy, ALL);
	CHECK(settle_on(all, count, ALL));

	/* The first mark patches the kernel's text, and ticks would pass meanwhile. */
	mark("4-5");
	CHECK(settle_on(all, count, 0xcf));

	/* Count on the marked CPU itself: another could be held up for several ticks. */
	set_affinity(0, 0x40);
	ticks = -busy_ticks(6);
	mark("6-7");
	usleep(300000);
	ticks += busy_ticks(6);
	if (count_ticks) {
		printf("# note: %d tasks of policy %d left in %ld ticks\n", count, policy, ticks);
		CHECK(ticks <= FEW_TICKS);
	}
	set_affinity(0, 0x01);
	CHECK(watch(all, count) == 0x3f);

	for (int i = 0; i < count; i++)
		CHECK(affinity(all[i].pid) == ALL);
	mark("\n");
	CHECK(settle_on(all, count, ALL));
}

static void fair_tasks_leave_and_return(void)
{
	leave_and_return(CPUS, SCHED_OTHER);
}

static void a_crowd_leaves_and_returns(void)
{
	leave_and_return(MAX_WORKERS, SCHED_OTHER);
}

/* Two are left waiting, and an idle marked CPU must not get them. */
static void realtime_tasks_leave_and_return(void)
{
	leave_and_return(CPUS, SCHED_RR);
}

/* These never meet a tick, and the CPUs in use are all busy. */
static void wakeups_forks_and_execs_stay_away(void)
{
	begin();
	start(4, SLEEPS, SCHED_OTHER, 0xf0);
	start(4, SLEEPS, SCHED_FIFO, 0xf0);
	start(1, FORKS, SCHED_OTHER, ALL);
	start(1, EXECS, SCHED_OTHER, ALL);
	start(2, SPINS, SCHED_OTHER, ALL);
	for (int i = 0; i < 8; i++)
		set_affinity(workers[i].pid, ALL);

	mark("2-7");
	for (int i = 0; i < 3; i++)
		CHECK(watch(workers, nr_workers) == 0x03);
}

static void pinned_tasks_run_on(void)
{
	struct worker *alone, *pair, *across;

	begin();
	mark("4-7");
	alone = start(1, SPINS, SCHED_FIFO, 0x20);
	pair = start(2, SPINS, SCHED_OTHER, 0x40);
	across = start(1, SPINS, SCHED_OTHER, 0x10);
	set_affinity(pair[0].pid, 0xc0);
	set_affinity(pair[1].pid, 0xc0);
	set_affinity(across->pid, 0x18);

	CHECK(watch(alone, 1) == 0x20);
	CHECK(watch(across, 1) == 0x08);
	/* Marked CPUs still share out the tasks that have no other. */
	CHECK(settle_on(pair, 2, 0xc0));
	CHECK(affinity(alone->pid) == 0x20 && affinity(across->pid) == 0x18);
	CHECK(affinity(pair[0].pid) == 0xc0 && affinity(pair[1].pid) == 0xc0);

	/* This waits for a per-CPU worker on every CPU. */
	put("/proc/sys/vm/stat_refresh", "1");
}

static void a_task_behind_a_pinned_one_leaves(void)
{
	struct worker *behind;

	begin();
	mark("6-7");
	start(1, SPINS, SCHED_FIFO, 0x80);
	behind = start(1, SPINS, SCHED_OTHER, 0x80);
	set_affinity(behind->pid, 0x81);
	CHECK(watch(behind, 1) == 0x01);
}

/* CPU 0 is the one that balances for its groups, unless it is marked. */
static void the_rest_stay_balanced(void)
{
	struct worker *all;

	begin();
	mark("0-2");
	all = start(10, SPINS, SCHED_OTHER, 0x80);
	for (int i = 0; i < 10; i++)
		set_affinity(all[i].pid, ALL);
	CHECK(settle_on(all, 10, 0xf8));
}

static void marks_outlast_hotplug(void)
{
	struct worker *all;

	begin();
	all = start(CPUS, SPINS, SCHED_OTHER, ALL);
	mark("6-7");
	set_online(7, false);
	set_online(2, false);
	CHECK(settle_on(all, CPUS, 0x3b));
	set_online(7, true);
	set_online(2, true);
	CHECK(file_holds(SYSFS "paravirt", "6-7\n"));
	CHECK(settle_on(all, CPUS, 0x3f));
	mark("\n");
	CHECK(settle_on(all, CPUS, ALL));
}

static void hotplug_leaves_a_core_in_use(void)
{
	struct worker *all;

	begin();
	all = start(4, SPINS, SCHED_OTHER, ALL);
	mark("0-5");
	set_online(7, false);
	CHECK(file_holds(SYSFS "paravirt", "0-5\n"));
	set_online(6, false);
	CHECK(file_holds(SYSFS "paravirt", "2-5\n"));
	CHECK(settle_on(all, 4, 0x03));
}

static void cpusets_confine(void)
{
	struct worker *all;
	char pid[16];

	begin();
	CHECK(!mount("cgroup", CGROUPS, "cgroup2", 0, NULL));
	if (file_holds(CGROUPS "/cgroup.controllers", ""))
		exit(SKIPPED);
	put(CGROUPS "/cgroup.subtree_control", "+cpuset");
	CHECK(!mkdir(CGROUPS "/set", 0700) && !chdir(CGROUPS "/set"));
	put("cpuset.cpus", "4-7");
	all = start(4, SPINS, SCHED_OTHER, ALL);
	for (int i = 0; i < 4; i++) {
		sprintf(pid, "%d", all[i].pid);
		put("cgroup.procs", pid);
	}

	for (int partition = 0; partition < 2; partition++) {
		put("cpuset.cpus.partition", partition ? "root" : "member");
		CHECK(file_holds("cpuset.cpus.partition", partition ? "root\n" : "member\n"));
		mark("6-7");
		CHECK(settle_on(all, 4, 0x30));
		mark("4-7");
		CHECK(settle_on(all, 4, 0xf0));
		mark("4-5");
		CHECK(settle_on(all, 4, 0xc0));
		CHECK(file_holds("cpuset.cpus.effective", "4-7\n") && affinity(all->pid) == 0xf0);
		mark("\n");
		CHECK(settle_on(all, 4, 0xf0));
	}
	put("cpuset.cpus.partition", "member");
}

/* The last three are those that can count ticks. */
static const struct test tests[] = {
	{ "wakeups_forks_and_execs_stay_away", wakeups_forks_and_execs_stay_away },
	{ "pinned_tasks_run_on", pinned_tasks_run_on },
	{ "a_task_behind_a_pinned_one_leaves", a_task_behind_a_pinned_one_leaves },
	{ "the_rest_stay_balanced", the_rest_stay_balanced },
	{ "marks_outlast_hotplug", marks_outlast_hotplug },
	{ "hotplug_leaves_a_core_in_use", hotplug_leaves_a_core_in_use },
	{ "cpusets_confine", cpusets_confine, "CONFIG_CPUSETS" },
	{ "fair_tasks_leave_and_return", fair_tasks_leave_and_return },
	{ "a_crowd_leaves_and_returns", a_crowd_leaves_and_returns },
	{ "realtime_tasks_leave_and_return", realtime_tasks_leave_and_return },
	{ }
};

int main(int argc, char **argv)
{
	const struct test *first = tests;

	/* cpu_of_child() runs this program again. */
	if (argc > 1 && !strcmp(argv[1], "--cpu"))
		return sched_getcpu();

	count_ticks = argc > 1 && !strcmp(argv[1], "ticks");
	while (count_ticks && first->run != fair_tasks_leave_and_return)
		first++;
	return run_tests(first);
}
