// SPDX-License-Identifier: GPL-2.0
/*
 * Runs work between the markers that the lab's QEMU plugin counts from and to.
 *
 *	workload once COMMAND...
 *	workload path PROCESSES SAMPLES FEW MANY NAME
 *	workload program PROCESSES SAMPLES FEW MANY COMMAND...
 *
 * A sample is two windows, of FEW and then MANY operations. A program gets the
 * number in place of its argument "{}". Unless PROCESSES is 0, sleepers are
 * added until the system has that many processes, kernel threads included.
 */
#define _GNU_SOURCE
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marker.h"
#include "workload.h"

#define MAX_HELPERS 4096
#define SETTLE_US 200000
/* Spare kernel workers exit when they have been idle for this long. */
#define IDLE_WORKER_SECONDS 300

static pid_t helpers[MAX_HELPERS];
static int nr_helpers;
static char **command, **count_arg;

void spawn_helper(void (*body)(void))
{
	pid_t pid;

	if (nr_helpers == MAX_HELPERS)
		errx(1, "more than %d processes", MAX_HELPERS);
	pid = check(fork(), "fork");
	if (!pid) {
		body();
		_exit(0);
	}
	helpers[nr_helpers++] = pid;
}

void spawn_thread(void *(*body)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, NULL))
		errx(1, "cannot create a thread");
}

static void reap_helpers(void)
{
	while (nr_helpers--) {
		kill(helpers[nr_helpers], SIGKILL);
		waitpid(helpers[nr_helpers], NULL, 0);
	}
}

void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	check(sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

static void sleeper(void)
{
	pause();
}

/* Lets other tasks and RCU callbacks finish. Idle time is skipped, not emulated. */
static void settle(void)
{
	usleep(SETTLE_US);
}

static long count_processes(void)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	long n = 0;

	if (!proc)
		err(1, "/proc");
	while ((entry = readdir(proc)))
		n += !!isdigit(entry->d_name[0]);
	closedir(proc);
	return n;
}

/* Kernel workers come and go, so this is done again before every window. */
static void keep_processes(long wanted)
{
	long n = count_processes();

	if (n - nr_helpers > wanted) {
		sleep(IDLE_WORKER_SECONDS + 60);
		n = count_processes();
	}
	for (; n < wanted; n++)
		spawn_helper(sleeper);
	if (n - wanted > nr_helpers)
		errx(2, "the guest has %ld processes of its own, over the %ld wanted; raise --processes",
		     n - nr_helpers, wanted);
	for (; n > wanted; n--) {
		kill(helpers[--nr_helpers], SIGKILL);
		waitpid(helpers[nr_helpers], NULL, 0);
	}
}

int wait_for(pid_t child)
{
	int status;

	check(waitpid(child, &status, 0), "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void exec_again(long n)
{
	char left[24];

	if (!n)
		_exit(0);
	/* Arguments of one length are copied at one cost. */
	snprintf(left, sizeof(left), "%08ld", n - 1);
	check(execl(SELF, SELF, "again", left, NULL), SELF);
}

static void run_program(long n)
{
	char count[24];
	pid_t child;
	int status;

	snprintf(count, sizeof(count), "%ld", n);
	*count_arg = count;
	child = check(fork(), "fork");
	if (!child) {
		dup2(check(open("/dev/null", O_WRONLY), "/dev/null"), STDOUT_FILENO);
		execvp(command[0], command);
		warn("%s", command[0]);
		_exit(127);
	}
	status = wait_for(child);
	*count_arg = NULL;
	if (status)
		errx(1, "%s exited with status %d", command[0], status);
}

static void setup_program(void)
{
	/* hackbench holds 40 descriptors for each group. */
	struct rlimit files = { 65536, 65536 };

	check(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
	for (count_arg = command; *count_arg; count_arg++)
		if (!strcmp(*count_arg, "{}"))
			return;
	errx(1, "%s has no {} argument", command[0]);
}

static const struct workload program = { "program", setup_program, run_program, .defers = true };

static const struct workload *find_path(const char *name)
{
	for (const struct workload *w = workloads; w->name; w++)
		if (!strcmp(w->name, name))
			return w;
	errx(1, "no workload is called %s", name);
}

static void window(const struct workload *w, long processes, long n)
{
	if (processes)
		keep_processes(processes);
	settle();
	/* The sleep, and any fork, made the next operation an unusual one. */
	if (!w->defers)
		w->run(2);

	start_window();
	w->run(n);
	if (w->defers)
		settle();
	stop_window();
}

static int once(char **argv)
{
	pid_t child;
	int status;

	settle();
	child = check(fork(), "fork");
	if (!child) {
		start_window();
		execvp(argv[0], argv);
		err(127, "%s", argv[0]);
	}
	status = wait_for(child);
	stop_window();
	return status;
}

/*
 * A random layout has more pages and page tables on one boot than on another, and
 * a fork copies them all. So start again with a fixed one. What this process then
 * executes is laid out at random, as usual.
 */
static void fix_layout(char **argv)
{
	int persona = check(personality(0xffffffff), "personality");

	check(personality(persona ^ ADDR_NO_RANDOMIZE), "personality");
	if (!(persona & ADDR_NO_RANDOMIZE))
		check(execv(SELF, argv), SELF);
}

int main(int argc, char **argv)
{
	long processes, samples, few, many;
	const struct workload *w;

	if (argc == 3 && !strcmp(argv[1], "again"))
		exec_again(atol(argv[2]));
	if (argc > 1 && !strcmp(argv[1], "path"))
		fix_layout(argv);

	arm_plugin();

	if (argc >= 3 && !strcmp(argv[1], "once"))
		return once(argv + 2);
	if (argc < 7)
		errx(1, "usage: workload path|program PROCESSES SAMPLES FEW MANY NAME|COMMAND...");

	processes = atol(argv[2]);
	samples = atol(argv[3]);
	few = atol(argv[4]);
	many = atol(argv[5]);
	command = argv + 6;
	w = strcmp(argv[1], "path") ? &program : find_path(argv[6]);

	if (w != &program)
		pin(0);
	if (w->setup)
		w->setup();
	/* Fill the caches, the access vector cache among them. */
	w->run(w == &program ? few : many);
	while (samples--) {
		window(w, processes, few);
		window(w, processes, many);
	}
	reap_helpers();
	return 0;
}
