// SPDX-License-Identifier: GPL-2.0
/*
 * /init for the big-endian kernel, for which there is no C library. It keeps
 * four processes busy until rcutorture powers the machine off.
 */
#include <asm/unistd.h>

static long system_call(long number, long first, long second, long third)
{
	register long r0 asm("r0") = number;
	register long r3 asm("r3") = first;
	register long r4 asm("r4") = second;
	register long r5 asm("r5") = third;

	asm volatile("sc; bns+ 1f; neg %1,%1; 1:"
		     : "+r" (r0), "+r" (r3), "+r" (r4), "+r" (r5)
		     : : "r6", "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
	return r3;
}

/* If the first process ends, the kernel panics and the test fails. */
void _start(void)
{
	static const char progress[] = "init: 1000 rounds\n";
	long pid;

	system_call(__NR_fork, 0, 0, 0);
	system_call(__NR_fork, 0, 0, 0);
	pid = system_call(__NR_getpid, 0, 0, 0);
	for (unsigned long round = 1; !system_call(__NR_kill, -1, 0, 0); round++) {
		system_call(__NR_sched_yield, 0, 0, 0);
		if (round == 1000 && pid == 1)
			system_call(__NR_write, 1, (long)progress, sizeof(progress) - 1);
	}
	system_call(__NR_exit, 1, 0, 0);
}
