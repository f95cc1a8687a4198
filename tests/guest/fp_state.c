// SPDX-License-Identifier: GPL-2.0
// lab: quick kernels=tuned
// lab: full kernels=stock
// lab: full kernels=tuned flavor=debug cpu=power8 hash
/*
 * The 64 vector-scalar registers must outlive a context switch, and be laid out
 * in memory as debuggers and signal handlers expect.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "ktap.h"
#include "cpus.h"

/* Doubleword 0 of a register is first, as lxvd2x has it. */
struct registers {
	unsigned long vsr[64][2];
};

static struct registers before, after;

#define EACH_REGISTER(instruction, base)		\
	".set n,0; .rept 64; li 11,16*n;" instruction " n," base ",11; .set n,n+1; .endr;"

/* Makes a system call with the registers loaded. Those that C keeps are put back. */
static void call_with_registers(long number, long first, long second)
{
	static struct registers saved;

	asm volatile(EACH_REGISTER("stxvd2x", "%[saved]")
		     EACH_REGISTER("lxvd2x", "%[before]")
		     "mr 0,%[number]; mr 3,%[first]; mr 4,%[second]; sc;"
		     EACH_REGISTER("stxvd2x", "%[after]")
		     EACH_REGISTER("lxvd2x", "%[saved]")
		     : : [saved] "b"(&saved), [before] "b"(&before), [after] "b"(&after),
			 [number] "r"(number), [first] "r"(first), [second] "r"(second)
		     : "r0", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12",
		       "ctr", "xer", "cr0", "memory");
}

static void fill(unsigned long seed)
{
	for (int n = 0; n < 64; n++)
		for (int half = 0; half < 2; half++)
			before.vsr[n][half] = (seed + 2 * n + half) * 0x9e3779b97f4a7c15;
}

/* More rounds than the 256 switches for which the kernel reloads unused registers. */
static void survives_switches(void)
{
	pid_t other;

	stay_on_this_cpu();
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	other = fork();
	for (int round = 0; round < 600; round++) {
		fill(round * 1000 + (other ? 1 : 500));
		call_with_registers(SYS_sched_yield, 0, 0);
		CHECK(!memcmp(&before, &after, sizeof(before)));
	}
	if (other)
		CHECK(!status_of(other));
}

static struct registers in_frame;

static void read_frame(int number, siginfo_t *info, void *data)
{
	mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;
	const unsigned long *vectors = (void *)context->v_regs;
	/* The other halves of VSR 0 to 31 follow the 34 vector slots. */
	const unsigned long *low_halves = vectors + 2 * 34;

	for (int n = 0; n < 32; n++) {
		memcpy(&in_frame.vsr[n][0], &context->fp_regs[n], 8);
		in_frame.vsr[n][1] = low_halves[n];
		in_frame.vsr[32 + n][0] = vectors[2 * n + 1];
		in_frame.vsr[32 + n][1] = vectors[2 * n];
	}
}

static void reaches_signal_frame(void)
{
	handle_with_context(SIGUSR1, read_frame);
	fill(7);
	call_with_registers(SYS_kill, getpid(), SIGUSR1);
	CHECK(!memcmp(&before, &in_frame, sizeof(before)));
	CHECK(!memcmp(&before, &after, sizeof(before)));
}

int main(void)
{
	static const struct test tests[] = {
		{ "fp_switch", survives_switches },
		{ "fp_signal_frame", reaches_signal_frame },
		{ }
	};

	return run_tests(tests);
}
