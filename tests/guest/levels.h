/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lab's SELinux policy lets a level act on itself and on lower ones, and
 * a guest starts at the low one. Include this after ktap.h.
 */
#define LOW_LEVEL	"user_u:base_r:base_t:s0"
#define HIGH_LEVEL	"user_u:base_r:base_t:s1"

static inline void set_enforcing(bool on)
{
	put("/sys/fs/selinux/enforce", on ? "1" : "0");
}

static inline void take_level(const char *level)
{
	set_enforcing(false);
	put("/proc/self/attr/current", level);
	set_enforcing(true);
}
