// SPDX-License-Identifier: GPL-2.0
// lab: extra kernels=tuned flavor=distro
/*
 * A task that Landlock scopes may signal only its own domain, the domains inside
 * it, and its own threads. It is the sender's domain that decides.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "ktap.h"
#include "target.h"

/* Landlock's scopes, which the C library's headers may lack. */
#define SCOPE_SOCKET	1
#define SCOPE_SIGNAL	2

struct ruleset {
	uint64_t files, network, scopes;
};

/* Puts the calling thread into a new domain. */
static void enter(uint64_t scopes)
{
	struct ruleset rules = { .scopes = scopes };
	int fd = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);

	CHECK(fd >= 0 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!syscall(SYS_landlock_restrict_self, fd, 0));
}

/* Starts a child, in a new domain if it has @scopes. It ends when the caller does. */
static pid_t target(uint64_t scopes)
{
	struct target child = fork_target();

	if (!child.pid) {
		if (scopes)
			enter(scopes);
		exit(asked(child));
	}
	return child.pid;
}

static bool refused(pid_t pid)
{
	return kill(pid, SIGKILL) == -1 && errno == EPERM &&
	       tgkill(pid, pid, 0) == -1 && errno == EPERM;
}

static bool killed(pid_t pid)
{
	int status;

	return !kill(pid, SIGKILL) && waitpid(pid, &status, 0) == pid && WIFSIGNALED(status);
}

static void free_sender_reaches_all(void)
{
	CHECK(killed(target(0)));
	CHECK(killed(target(SCOPE_SIGNAL)));
}

static void scoped_sender_stays_inside(void)
{
	pid_t outside = target(0), beside = target(SCOPE_SIGNAL);

	enter(SCOPE_SIGNAL);
	CHECK(refused(outside));
	CHECK(refused(beside));
	CHECK(killed(target(0)));
	CHECK(killed(target(SCOPE_SIGNAL)));
}

static void other_scope_lets_signals_out(void)
{
	pid_t outside = target(0);

	enter(SCOPE_SOCKET);
	CHECK(killed(outside));
}

static void *signal_first_thread(void *outside)
{
	enter(SCOPE_SIGNAL);
	CHECK(!tgkill(getpid(), getpid(), 0));
	CHECK(refused(*(pid_t *)outside));
	return NULL;
}

static void scoped_thread_reaches_its_process(void)
{
	pid_t outside = target(0);
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, signal_first_thread, &outside));
	CHECK(!pthread_join(thread, NULL));
	CHECK(killed(outside));
}

int main(void)
{
	static const struct test tests[] = {
		{ "scope_free_sender", free_sender_reaches_all },
		{ "scope_scoped_sender", scoped_sender_stays_inside },
		{ "scope_other", other_scope_lets_signals_out },
		{ "scope_threads", scoped_thread_reaches_its_process },
		{ }
	};

	return run_tests(tests);
}
