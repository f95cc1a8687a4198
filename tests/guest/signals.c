// SPDX-License-Identifier: GPL-2.0
// lab: full kernels=stock,tuned cpus=2 skips=kill_all_in_a_namespace
// lab: full kernels=tuned flavor=debug cpus=2
/*
 * The series changes the locking in kill(), audit and SELinux, and must change
 * none of their answers. Run this only in a guest: it takes auditd's place.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>

#include "ktap.h"
#include "auditd.h"
#include "levels.h"
#include "target.h"

#define ALICE		60001
#define BOB		60002
/* Does nothing to a process that does not expect it. */
#define HARMLESS	SIGURG

struct who {
	uid_t uid;
	bool high;
};

static const struct who root, alice = { ALICE }, bob = { BOB }, high = { 0, true };

static void become(struct who who)
{
	if (who.high)
		take_level(HIGH_LEVEL);
	CHECK(!setuid(who.uid));
}

static bool is_pending(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, HARMLESS);
}

/* Starts a process that blocks every signal and waits to be asked about them. */
static struct target start(struct who who)
{
	struct target target = fork_target();

	if (!target.pid) {
		become(who);
		CHECK(asked(target));
		exit(is_pending() ? HARMLESS : 0);
	}
	return target;
}

/* Ends the target, and tells whether it had been sent HARMLESS. */
static bool received(struct target target)
{
	int status;

	CHECK(write(target.ask, "", 1) == 1);
	status = status_of(target.pid);
	CHECK(status == 0 || status == HARMLESS);
	return status;
}

static pid_t last_sender;

/* Returns the errno of a kill() by a new process, or 0. */
static int send_as(struct who who, pid_t pid, int sig)
{
	int status;

	last_sender = fork();
	if (!last_sender) {
		become(who);
		status = kill(pid, sig) ? errno : 0;
		CHECK(!is_pending());
		exit(128 + status);
	}
	status = status_of(last_sender);
	CHECK(status >= 128);
	return status - 128;
}

static void permissions(void)
{
	struct target target = start(alice);

	CHECK(send_as(bob, target.pid, 0) == EPERM);
	CHECK(send_as(bob, target.pid, HARMLESS) == EPERM);
	CHECK(send_as(alice, target.pid, 0) == 0);
	CHECK(send_as(root, target.pid, 0) == 0);
	CHECK(send_as(alice, target.pid, 1000) == EINVAL);
	CHECK(!received(target));
	CHECK(send_as(root, target.pid, 0) == ESRCH);

	target = start(alice);
	CHECK(send_as(alice, target.pid, HARMLESS) == 0);
	CHECK(received(target));
}

static void kill_all(void)
{
	struct target one = start(alice), other = start(bob), two = start(alice);

	CHECK(send_as(alice, -1, HARMLESS) == 0);
	CHECK(send_as(alice, -1, 1000) == EINVAL);
	CHECK(received(one) && received(two) && !received(other));
}

static void kill_all_in_a_namespace(void)
{
	struct target outside = start(root), inside;
	pid_t pid = fork();

	if (!pid) {
		if (unshare(CLONE_NEWPID))
			exit(errno == EINVAL ? SKIPPED : EXIT_FAILURE);
		pid = fork();
		if (pid)
			exit(status_of(pid));
		CHECK(send_as(root, -1, HARMLESS) == ESRCH);
		inside = start(root);
		CHECK(send_as(root, -1, HARMLESS) == 0);
		CHECK(received(inside) && !is_pending());
		exit(0);
	}
	pid = status_of(pid);
	CHECK(!received(outside));
	exit(pid);
}

static void selinux_denies(void)
{
	struct target above = start(high), below = start(root);

	CHECK(send_as(root, above.pid, 0) == EACCES);
	CHECK(send_as(root, above.pid, HARMLESS) == EACCES);
	CHECK(send_as(high, above.pid, 0) == 0);
	CHECK(send_as(high, below.pid, HARMLESS) == 0);
	CHECK(!received(above) && received(below));
}

/* The pid of whoever last sent auditd a signal that it acts on. */
static pid_t auditd_signaller(void)
{
	audit_send(AUDIT_SIGNAL_INFO, "", 0);
	return ((pid_t *)audit_receive(AUDIT_SIGNAL_INFO))[1];
}

static void audit_records(void)
{
	struct audit_rule_data rule = { .flags = AUDIT_FILTER_EXIT, .action = AUDIT_ALWAYS };
	struct target target = start(alice);
	char pid[32], uid[32], *record;
	pid_t sender;

	become_auditd();
	rule.mask[AUDIT_WORD(SYS_kill)] = AUDIT_BIT(SYS_kill);
	audit_send(AUDIT_ADD_RULE, &rule, sizeof(rule));
	CHECK(send_as(root, target.pid, HARMLESS) == 0);
	record = audit_receive(AUDIT_OBJ_PID);
	snprintf(pid, sizeof(pid), " opid=%d ", target.pid);
	snprintf(uid, sizeof(uid), " ouid=%d ", ALICE);
	CHECK(strstr(record, pid) && strstr(record, uid));
	audit_send(AUDIT_DEL_RULE, &rule, sizeof(rule));

	CHECK(send_as(root, getpid(), SIGUSR1) == 0);
	sender = last_sender;
	CHECK(send_as(root, getpid(), HARMLESS) == 0);
	CHECK(send_as(root, target.pid, SIGUSR1) == 0);
	CHECK(auditd_signaller() == sender);
	CHECK(received(target));
}

static const struct test tests[] = {
	{ "permissions", permissions },
	{ "kill_all", kill_all },
	{ "kill_all_in_a_namespace", kill_all_in_a_namespace, "CONFIG_PID_NS" },
	{ "selinux_denies", selinux_denies },
	{ "audit_records", audit_records },
	{ }
};

int main(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	return run_tests(tests);
}
