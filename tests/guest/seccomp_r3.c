// SPDX-License-Identifier: GPL-2.0
// lab: all kernels=lts,tuned
// lab: quick args=sc
// lab: quick args=scv
/*
 * r3 holds a system call's first argument and then its result. Filters, tracers
 * and listeners must find it as on Linux 6.12, which therefore runs this too.
 * The argument names the instruction that makes the call, which is umask().
 */
#define _GNU_SOURCE
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "ktap.h"
#include "filter.h"
#include "raw_call.h"
#include "tracer.h"

#define ASKED		011
#define OTHER		055

static bool use_scv;
static long r3_in_handler;

static long call(void)
{
	return raw_call(use_scv, SYS_umask, ASKED);
}

static long negated_result(void)
{
	return -call();
}

/* Returns the argument that the kernel acted on. */
static long mask_after_call(void)
{
	call();
	return umask(0);
}

/* Has umask(@mask) meet @action. Returns the listener, if it has one. */
static int filter(int mask, unsigned int action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_umask, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, mask, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return install_filter(code, sizeof(code), action);
}

static pid_t stop_in_filter(long (*body)(void))
{
	pid_t pid;

	filter(ASKED, SECCOMP_RET_TRACE);
	pid = trace(body);
	run_to_stop(pid, PTRACE_CONT);
	return pid;
}

static void filter_checks_what_runs(void)
{
	pid_t pid;

	filter(OTHER, SECCOMP_RET_ERRNO | EPERM);
	pid = trace(mask_after_call);
	run_to_stop(pid, PTRACE_SYSCALL);
	set_register(pid, PT_R3, OTHER);
	CHECK(run_to_end(pid) == ASKED);
}

static void tracer_changes_argument(void)
{
	pid_t pid = stop_in_filter(mask_after_call);

	set_register(pid, PT_ORIG_R3, OTHER);
	CHECK(run_to_end(pid) == OTHER);
}

static void tracer_gives_result(void)
{
	pid_t pid = stop_in_filter(call);

	set_register(pid, PT_R0, -1);
	set_register(pid, PT_R3, OTHER);
	CHECK(run_to_end(pid) == OTHER);
}

static void tracer_gives_no_result(void)
{
	pid_t pid = stop_in_filter(negated_result);

	set_register(pid, PT_R0, -1);
	CHECK(run_to_end(pid) == ENOSYS);
}

static void emulator_gives_result(void)
{
	pid_t pid = trace(call);

	run_to_stop(pid, PTRACE_SYSEMU);
	set_register(pid, PT_R3, OTHER);
	CHECK(run_to_end(pid) == OTHER);
}

/* Returns the exit status of a child that runs @body, whose call gets this answer. */
static int answer(long (*body)(void), long value, int error)
{
	struct seccomp_notif_resp response = { .val = value, .error = error };
	int listener = filter(ASKED, SECCOMP_RET_USER_NOTIF);
	struct seccomp_notif request = { };
	pid_t pid = fork();

	if (!pid)
		_exit(body());
	CHECK(!ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request));
	response.id = request.id;
	CHECK(!ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
	return status_of(pid);
}

static void listener_gives_result(void)
{
	CHECK(answer(call, OTHER, 0) == OTHER);
}

static void listener_gives_error(void)
{
	CHECK(answer(negated_result, 0, -EDOM) == EDOM);
}

static void on_sigsys(int number, siginfo_t *info, void *context)
{
	r3_in_handler = ((ucontext_t *)context)->uc_mcontext.gp_regs[PT_R3];
}

static void handler_sees_argument(void)
{
	handle_with_context(SIGSYS, on_sigsys);
	filter(ASKED, SECCOMP_RET_TRAP);
	call();
	CHECK(r3_in_handler == ASKED);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		{ "filter_checks_what_runs", filter_checks_what_runs },
		{ "tracer_changes_argument", tracer_changes_argument },
		{ "tracer_gives_result", tracer_gives_result },
		{ "tracer_gives_no_result", tracer_gives_no_result },
		{ "emulator_gives_result", emulator_gives_result },
		{ "listener_gives_result", listener_gives_result },
		{ "listener_gives_error", listener_gives_error },
		{ "handler_sees_argument", handler_sees_argument },
		{ }
	};

	use_scv = wants_scv(argc, argv);
	return run_tests(tests);
}
