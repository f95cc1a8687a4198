/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For a system call from inline assembly, by either instruction.
 */
#define SCV	".machine push; .machine power9; scv 0; .machine pop"

/* What sc or scv may change, but for r3, which holds the result. */
#define CALL_CLOBBERS	"r0", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", \
			"lr", "ctr", "xer", "cr0", "cr1", "cr5", "cr6", "cr7", "memory"
