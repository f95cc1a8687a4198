// SPDX-License-Identifier: GPL-2.0
// lab: full kernels=lts,tuned flavor=power8 machine=powernv cpu=power8
/*
 * A system call inside a transaction must not run, and an interrupt there is no
 * system call. Linux 6.12 runs this too.
 *
 * QEMU fails every tbegin., but its POWER8 keeps MSR[TS] through rfid and into
 * SRR1. So sigreturn can put a task into what the kernel takes for a transaction.
 * Nothing is rolled back: unlike on hardware, the task goes on after tabort.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <ucontext.h>

#include "ktap.h"

#define MSR_TS_SUSPENDED	(1UL << 33)
#define MSR_TS_TRANSACTIONAL	(1UL << 34)
#define MSR_TM			(1UL << 32)

#define OLD_MASK	011
#define NEW_MASK	055

static unsigned long state;

static void on_enter(int number, siginfo_t *info, void *context)
{
	static ucontext_t speculative;
	ucontext_t *checkpoint = context;

	checkpoint->uc_mcontext.gp_regs[PT_MSR] |= MSR_TM | state;
	speculative = *checkpoint;
	checkpoint->uc_link = &speculative;
}

/* A signal's delivery ends the transaction. The first call afterwards is umask(). */
static void on_leave(int number, siginfo_t *info, void *context)
{
	int mask = umask(0);

	CHECK(((ucontext_t *)context)->uc_mcontext.gp_regs[PT_MSR] & state);
	_exit(mask);
}

/* Runs @body with MSR[TS] as @ts says, and returns the result of the next umask(). */
static int mask_after(unsigned long ts, void (*body)(void))
{
	pid_t pid;

	CHECK(getauxval(AT_HWCAP2) & PPC_FEATURE2_HTM);
	pid = fork();
	if (pid)
		return status_of(pid);

	state = ts;
	umask(OLD_MASK);
	handle_with_context(SIGUSR1, on_enter);
	handle_with_context(SIGTRAP, on_leave);
	kill(getpid(), SIGUSR1);
	body();
	__builtin_trap();
}

static void change_mask(void)
{
	umask(NEW_MASK);
}

static void nothing(void)
{
}

static void call_is_refused(void)
{
	CHECK(mask_after(MSR_TS_TRANSACTIONAL, change_mask) == OLD_MASK);
}

static void suspended_call_runs(void)
{
	CHECK(mask_after(MSR_TS_SUSPENDED, change_mask) == NEW_MASK);
}

/* The trap is the interrupt. */
static void result_after_interrupt(void)
{
	CHECK(mask_after(MSR_TS_TRANSACTIONAL, nothing) == OLD_MASK);
}

int main(void)
{
	static const struct test tests[] = {
		{ "tm_call_is_refused", call_is_refused },
		{ "tm_suspended_call_runs", suspended_call_runs },
		{ "tm_result_after_interrupt", result_after_interrupt },
		{ }
	};

	return run_tests(tests);
}
