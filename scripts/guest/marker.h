/* SPDX-License-Identifier: GPL-2.0 */
/*
 * No-ops that the lab's QEMU plugin looks for. They do nothing without it.
 */
#ifndef MARKER_H
#define MARKER_H

/* The branch makes the no-op the first instruction of a translation block. */
#define MARKER(n) ({ asm volatile("b 1f\n1: rlwimi 0,0,0,11," #n : : : "memory"); })

/* The plugin instruments nothing before this. */
#define arm_plugin()	MARKER(25)

#define start_window()	MARKER(23)
#define stop_window()	MARKER(24)

#endif
