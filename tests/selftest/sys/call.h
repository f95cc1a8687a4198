/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PREEMPT_SELFTEST_CALL_H
#define _PREEMPT_SELFTEST_CALL_H

/* A Rust closure. It is valid until the function that was given it returns. */
struct st_call {
	void (*func)(const void *data);
	const void *data;
};

static inline void st_call(const struct st_call *call)
{
	call->func(call->data);
}

#endif
