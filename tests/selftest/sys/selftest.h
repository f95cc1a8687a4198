/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the Rust code calls in C. bindgen reads this file.
 *
 * Kbuild marks each st_* function as safe, so no argument may make one misuse
 * memory. Those that ask something of their caller are named __st_*.
 */
#ifndef _PREEMPT_SELFTEST_H
#define _PREEMPT_SELFTEST_H

#include <linux/types.h>

struct st_interrupt;
struct task_struct;

/* A Rust closure. Unless a comment says more, it need only outlast the call. */
struct st_call {
	void (*func)(const void *data);
	const void *data;
};

static inline void call_closure(const struct st_call *call)
{
	call->func(call->data);
}

/* inlines.c. A section is left once, by the thread that entered it. */
#define DECLARE_SECTION(name)				\
	unsigned long __st_##name##_enter(void);	\
	void __st_##name##_leave(unsigned long flags)

DECLARE_SECTION(preempt);
DECLARE_SECTION(notrace);
DECLARE_SECTION(bh);
DECLARE_SECTION(irq);
DECLARE_SECTION(irq_disable);
DECLARE_SECTION(raw_irq);
DECLARE_SECTION(hard_irq);
DECLARE_SECTION(rcu);
DECLARE_SECTION(spin);
DECLARE_SECTION(spin_try);
DECLARE_SECTION(spin_bh);
DECLARE_SECTION(spin_irq);
DECLARE_SECTION(spin_irqsave);
DECLARE_SECTION(spin_irq_disable);
DECLARE_SECTION(raw_spin);

extern const u32 st_softirq_offset, st_hardirq_mask, st_nmi_mask;

u32 st_count(void);
void __st_count_set(u32 count);
u32 __st_count_add(u32 val);
u32 __st_count_sub(u32 val);
u8 st_context_level(void);
bool st_folded(void);
void st_folded_set(bool folded);
bool st_need_resched(void);
u32 st_requests(void);
void st_request_resched(void);
bool st_mode_is_lazy(void);
bool st_mode_preempts(void);
u64 st_system_time(void);
bool st_irqs_disabled(void);
bool st_irq_pending(void);
bool st_timer_pending(void);
bool st_rcu_blocked(void);
int st_rcu_depth(void);
unsigned long st_rcu_start(void);
bool st_rcu_ended(unsigned long cookie);
void st_mmio_write(void);
bool st_mmiowb_pending(void);

/* events.c */
enum st_priority { ST_FAIR, ST_FIFO_LOW, ST_FIFO_HIGH };

const char *st_only(void);
int st_online_cpu(unsigned int n);
u32 st_this_cpu(void);
void st_sleep(void);
void st_flush_ipis(u32 cpu);
unsigned long st_interrupted_at(void);

struct task_struct *__st_thread_create(const struct st_call *call, u32 cpu);
void __st_thread_stop(struct task_struct *task);
bool __st_thread_wait(int *kicked);
void __st_task_wake(struct task_struct *task);
void __st_task_set_priority(struct task_struct *task, enum st_priority priority);
bool __st_task_move(struct task_struct *task, u32 cpu);

struct st_interrupt *__st_interrupt_create(const struct st_call *handler);
void __st_interrupt_raise(struct st_interrupt *interrupt, bool hard);
void __st_interrupt_destroy(struct st_interrupt *interrupt);

int __st_nmi(const struct st_call *handler, const struct st_call *meanwhile);
void __st_timer(u64 ns, const struct st_call *handler, const struct st_call *meanwhile);
int __st_restart_dirty(u32 cpu, const struct st_call *handler);

/* leaves.c. What leaves the section: */
enum st_path { ST_PREEMPT, ST_NOTRACE, ST_RCU, ST_BH_ENABLE, ST_IRQ_RESTORE };

/* More values than there are volatile registers, so the red zone is used too. */
#define ST_LEAF_VALUES	16

/* What probe.S loads before it calls a thunk, and stores after. */
struct st_registers {
	u64 gpr[32];
	u64 cr;
	u64 xer;
	u64 lr_slot;
	u64 red_zone[36];
};

void st_leaf_preempt(const u64 *from, u64 *to);
void st_leaf_notrace(const u64 *from, u64 *to);
void st_leaf_rcu(const u64 *from, u64 *to);
void st_leaf_unmask(const u64 *from, u64 *to);
void __st_leaf_caller(enum st_path path, const struct st_call *provoke, const u64 *from, u64 *to);
bool __st_probe_caller(enum st_path path, const struct st_call *provoke,
		       struct st_registers *state);
unsigned int __st_stack_trace(struct task_struct *task, unsigned long *entries, unsigned int size);
size_t __st_symbol(unsigned long address, char *name, size_t size);

/* races.c. A loop runs while the state is ST_ARMED, and for at most @ns. */
enum st_race_state { ST_ARMED, ST_WOKEN, ST_SERVED };

struct st_race_end {
	u64 turns;
	/* The state, just after the last turn. */
	enum st_race_state seen;
	/* What that turn did wrong. */
	bool wrong_value;
	bool wrong_count;
	bool left_masked;
	bool left_pending;
};

enum st_race_state st_race_state(void);
void st_race_state_set(enum st_race_state state);

struct st_race_end st_race_preempt(u64 ns);
struct st_race_end st_race_unmask(u64 ns);
struct st_race_end st_race_bh(u64 ns);
struct st_race_end st_race_unlock(u64 ns);
struct st_race_end st_race_rcu(u64 ns);
struct st_race_end st_race_read(u64 ns);
struct st_race_end st_race_write(u64 ns);
struct st_race_end st_race_add(u64 ns);
struct st_race_end st_race_add_return(u64 ns);

/*
 * Each CPU has a slot of 1, 2, 4 and 8 bytes. The read loop expects every byte
 * to be ST_SLOT_FILL, and turn n of the write loop writes st_slot_written(n).
 */
#define ST_SLOT_FILL	0x11

u64 st_slot(u32 cpu, u32 bytes);
u64 st_slot_written(u64 turn);
void st_slots_fill(u32 cpu, u8 byte);
void st_slots_inc(void);

#endif /* _PREEMPT_SELFTEST_H */
