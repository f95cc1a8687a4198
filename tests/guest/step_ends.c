// SPDX-License-Identifier: GPL-2.0
// lab: all kernels=lts,tuned
// lab: quick args=sc
// lab: quick args=scv
/*
 * However a debugger leaves off stepping near a system call, the program must go
 * on as if it had never been there. The argument names the instruction that makes
 * the call.
 */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "ktap.h"
#include "cpus.h"
#include "raw_call.h"
#include "tracer.h"

/* The debugger moves the program on from the trap. The branch is for a block step. */
#define PROGRAM(call)	"mr 0,%1; mr 4,%2; mr 5,%3; trap; nop;" call "; nop; nop; b 1f; nop; 1:"
#define BEFORE_CALL	4
#define AT_CALL		8
#define BRANCH_TARGET	28

/* -ERESTARTNOHAND, which the kernel can mistake for a call to restart. */
#define ODD_OFFSET	-514

static bool use_scv;
static int gate[2], bell[2];
static long trap_address;

static void trapped_call(long number, long first, long second, long third)
{
	register long r3 asm("r3") = first;

	if (use_scv)
		asm volatile(PROGRAM(SCV)
			     : "+r"(r3) : "r"(number), "r"(second), "r"(third) : CALL_CLOBBERS);
	else
		asm volatile(PROGRAM("sc")
			     : "+r"(r3) : "r"(number), "r"(second), "r"(third) : CALL_CLOBBERS);
}

static void quick_call(void)
{
	trapped_call(SYS_getppid, 0, 0, 0);
}

/* The gate opens when the debugger has gone. */
static void blocking_call(void)
{
	char byte = 0;

	trapped_call(SYS_read, gate[0], (long)&byte, 1);
	CHECK(byte);
}

static void call_with_odd_result(void)
{
	int memory = open("/proc/self/mem", O_RDONLY);

	trapped_call(SYS_lseek, memory, ODD_OFFSET, SEEK_CUR);
	CHECK(lseek(memory, 4096, SEEK_CUR) == 4096 + ODD_OFFSET);
}

/* The last close of this socket sleeps in task work, after dup2() itself has returned. */
static void call_with_slow_task_work(void)
{
	struct sockaddr_in at = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	struct linger linger = { .l_onoff = 1, .l_linger = 60 };
	socklen_t size = sizeof(at);
	static char unread[1 << 16];

	CHECK(!bind(server, &at, size) && !getsockname(server, &at, &size));
	CHECK(!listen(server, 1) && !connect(client, &at, size));
	CHECK(!setsockopt(client, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
	while (send(client, unread, sizeof(unread), MSG_DONTWAIT) > 0)
		;
	trapped_call(SYS_dup2, server, client, 0);
}

/* On one CPU, the debugger then runs before this call returns. */
static void call_that_wakes_debugger(void)
{
	CHECK(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }));
	trapped_call(SYS_write, bell[1], (long)"x", 1);
}

/* Has @debugger start at @offset from the trap, and exit. @program must survive that. */
static void debug(void (*program)(void), long offset, void (*debugger)(pid_t))
{
	int attached[2];
	pid_t pid, tracer;
	char byte;

	CHECK(!pipe(attached) && !pipe(gate) && !pipe(bell));
	pid = fork();
	if (!pid) {
		CHECK(read(attached[0], &byte, 1) == 1);
		program();
		getppid();
		exit(0);
	}
	tracer = fork();
	if (!tracer) {
		CHECK(!ptrace(PTRACE_SEIZE, pid, 0, 0) && write(attached[1], "x", 1) == 1);
		wait_for_stop(pid);
		trap_address = address_of(pid);
		set_register(pid, PT_NIP, trap_address + offset);
		debugger(pid);
		exit(0);
	}
	CHECK(!status_of(tracer) && write(gate[1], "x", 1) == 1);
	CHECK(!status_of(pid));
}

static void step(pid_t pid)
{
	run_to_stop(pid, PTRACE_SINGLESTEP);
}

static void exit_before_call(void)
{
	debug(quick_call, BEFORE_CALL, step);
}

static void exit_after_call(void)
{
	debug(quick_call, AT_CALL, step);
}

static void odd_result(void)
{
	debug(call_with_odd_result, AT_CALL, step);
}

/* Runs the program from @offset to its next stop, as for a call that a debugger makes itself. */
static void borrow(pid_t pid, long offset, enum __ptrace_request how)
{
	struct pt_regs saved;

	CHECK(!ptrace(PTRACE_GETREGS, pid, 0, &saved));
	set_register(pid, PT_NIP, trap_address + offset);
	set_register(pid, PT_R0, SYS_getppid);
	/* The kernel must not restart the program's own call yet. */
	set_register(pid, PT_R3, 0);
	run_to_stop(pid, how);
	CHECK(!ptrace(PTRACE_SETREGS, pid, 0, &saved));
}

static void step_then_run_to_trap(pid_t pid)
{
	step(pid);
	borrow(pid, 0, PTRACE_CONT);
	CHECK(!ptrace(PTRACE_DETACH, pid, 0, 0));
}

static void odd_result_restored(void)
{
	debug(call_with_odd_result, AT_CALL, step_then_run_to_trap);
}

static void step_then_block_step(pid_t pid)
{
	step(pid);
	run_to_stop(pid, PTRACE_SINGLEBLOCK);
	CHECK(address_of(pid) == trap_address + BRANCH_TARGET);
}

static void block_step(void)
{
	debug(quick_call, BEFORE_CALL, step_then_block_step);
}

static void interrupt_call(pid_t pid, enum __ptrace_request how)
{
	CHECK(!ptrace(how, pid, 0, 0));
	/* If the program has not reached its call by then, the test is only weaker. */
	usleep(100000);
	CHECK(!waitpid(pid, NULL, WNOHANG));
	run_to_stop(pid, PTRACE_INTERRUPT);
}

static void interrupt_and_detach(pid_t pid)
{
	interrupt_call(pid, PTRACE_SINGLESTEP);
	CHECK(!ptrace(PTRACE_DETACH, pid, 0, 0));
}

static void detach_in_call(void)
{
	debug(blocking_call, AT_CALL, interrupt_and_detach);
}

static void detach_in_task_work(void)
{
	debug(call_with_slow_task_work, AT_CALL, interrupt_and_detach);
}

static void interrupt_when_woken(pid_t pid)
{
	char byte;

	CHECK(!ptrace(PTRACE_SINGLESTEP, pid, 0, 0) && read(bell[0], &byte, 1) == 1);
	run_to_stop(pid, PTRACE_INTERRUPT);
	CHECK(!ptrace(PTRACE_DETACH, pid, 0, 0));
}

static void detach_in_reschedule(void)
{
	stay_on_this_cpu();
	debug(call_that_wakes_debugger, AT_CALL, interrupt_when_woken);
}

static void interrupt_and_inject(pid_t pid)
{
	interrupt_call(pid, PTRACE_CONT);
	borrow(pid, AT_CALL, PTRACE_SINGLESTEP);
	CHECK(!ptrace(PTRACE_DETACH, pid, 0, 0));
}

static void injected_call(void)
{
	debug(blocking_call, AT_CALL, interrupt_and_inject);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		{ "step_exit_before_call", exit_before_call },
		{ "step_exit_after_call", exit_after_call },
		{ "step_odd_result", odd_result },
		{ "step_odd_result_restored", odd_result_restored },
		{ "step_then_block_step", block_step },
		{ "step_detach_in_call", detach_in_call },
		{ "step_detach_in_task_work", detach_in_task_work },
		{ "step_detach_in_reschedule", detach_in_reschedule },
		{ "step_injected_call", injected_call },
		{ }
	};

	use_scv = wants_scv(argc, argv);
	return run_tests(tests);
}
