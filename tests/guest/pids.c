// SPDX-License-Identifier: GPL-2.0
// lab: quick kernels=tuned skips=pid_in_a_namespace
// lab: full kernels=tuned flavor=distro
// lab: full kernels=tuned flavor=debug cpus=2
/*
 * getpid(), gettid() and getppid() agree with /proc, which finds them another
 * way, while threads exec and parents exit.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "ktap.h"

#define ORPHANS	200

static pid_t in_proc(const char *format)
{
	FILE *file = fopen("/proc/thread-self/status", "r");
	char line[256];
	pid_t pid = -1;

	CHECK(file);
	while (fgets(line, sizeof(line), file) && sscanf(line, format, &pid) != 1)
		;
	fclose(file);
	return pid;
}

static void agree(void)
{
	CHECK(getpid() == in_proc("Tgid: %d"));
	CHECK(gettid() == in_proc("Pid: %d"));
	CHECK(getppid() == in_proc("PPid: %d"));
}

static void in_a_thread(void *(*run)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, run, NULL) && !pthread_join(thread, NULL));
}

static void *fork_and_agree(void *unused)
{
	pid_t pid = fork();

	agree();
	if (!pid)
		exit(0);
	CHECK(gettid() != getpid() && !status_of(pid));
	return NULL;
}

static void of_a_thread(void)
{
	in_a_thread(fork_and_agree);
}

static void *exec_self(void *unused)
{
	CHECK(!execl("/proc/self/exe", "pids", "after-exec", NULL));
	return NULL;
}

/* The thread takes over its leader's pid. */
static void after_exec(void)
{
	in_a_thread(exec_self);
}

/* A child that asks all the while sees its parent, and then the reaper. */
static void while_orphaned(void)
{
	pid_t reaper = getpid(), parent, now;
	int status;

	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	for (int i = 0; i < ORPHANS; i++) {
		if (!fork()) {
			parent = getpid();
			if (fork())
				exit(0);
			while ((now = getppid()) == parent)
				;
			/* A parent that is reaped during the call reads as 0, as in stock Linux. */
			exit((now ?: getppid()) != reaper);
		}
		CHECK(wait(&status) > 0 && !status);
		CHECK(wait(&status) > 0 && !status);
	}
}

static void in_a_namespace(void)
{
	pid_t pid;

	if (unshare(CLONE_NEWPID))
		exit(errno == EINVAL ? SKIPPED : EXIT_FAILURE);
	pid = fork();
	if (pid) {
		agree();
		exit(status_of(pid));
	}
	CHECK(getpid() == 1 && gettid() == 1 && getppid() == 0);
	pid = fork();
	if (pid)
		exit(status_of(pid));
	CHECK(getpid() == 2 && gettid() == 2 && getppid() == 1);
}

static const struct test tests[] = {
	{ "pid_of_a_thread", of_a_thread },
	{ "pid_after_exec", after_exec },
	{ "pid_while_orphaned", while_orphaned },
	{ "pid_in_a_namespace", in_a_namespace, "CONFIG_PID_NS" },
	{ }
};

int main(int argc, char **argv)
{
	if (argc == 1)
		return run_tests(tests);
	agree();
	return gettid() != getpid();
}
