// SPDX-License-Identifier: GPL-2.0
/* The kernel's macros and inline functions, which only C can expand. */
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/preempt.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "selftest.h"

#define SECTION(name, enter, leave)			\
unsigned long __st_##name##_enter(void)			\
{							\
	unsigned long flags = 0;			\
							\
	enter;						\
	return flags;					\
}							\
							\
void __st_##name##_leave(unsigned long flags)		\
{							\
	leave;						\
}

/* One lock for each kind of section, so that the kinds can nest. */
static DEFINE_SPINLOCK(plain_lock);
static DEFINE_SPINLOCK(try_lock);
static DEFINE_SPINLOCK(bh_lock);
static DEFINE_SPINLOCK(irq_lock);
static DEFINE_SPINLOCK(save_lock);
static DEFINE_SPINLOCK(counted_lock);
static DEFINE_RAW_SPINLOCK(raw_lock);

static unsigned long hard_irq_save(void)
{
	unsigned long flags;

	local_irq_save(flags);
	hard_irq_disable();
	return flags;
}

SECTION(preempt, preempt_disable(), preempt_enable())
SECTION(notrace, preempt_disable_notrace(), preempt_enable_notrace())
SECTION(bh, local_bh_disable(), local_bh_enable())
SECTION(irq, local_irq_save(flags), local_irq_restore(flags))
SECTION(irq_disable, local_irq_disable(), local_irq_enable())
SECTION(raw_irq, raw_local_irq_save(flags), raw_local_irq_restore(flags))
SECTION(hard_irq, flags = hard_irq_save(), local_irq_restore(flags))
SECTION(rcu, rcu_read_lock(), rcu_read_unlock())
SECTION(spin, spin_lock(&plain_lock), spin_unlock(&plain_lock))
SECTION(spin_try, spin_until_cond(spin_trylock(&try_lock)), spin_unlock(&try_lock))
SECTION(spin_bh, spin_lock_bh(&bh_lock), spin_unlock_bh(&bh_lock))
SECTION(spin_irq, spin_lock_irq(&irq_lock), spin_unlock_irq(&irq_lock))
SECTION(spin_irqsave, spin_lock_irqsave(&save_lock, flags),
	spin_unlock_irqrestore(&save_lock, flags))
SECTION(spin_irq_disable, spin_lock_irq_disable(&counted_lock),
	spin_unlock_irq_enable(&counted_lock))
SECTION(raw_spin, raw_spin_lock(&raw_lock), raw_spin_unlock(&raw_lock))

const u32 st_softirq_offset = SOFTIRQ_OFFSET;
const u32 st_hardirq_mask = HARDIRQ_MASK;
const u32 st_nmi_mask = NMI_MASK;

u32 st_count(void)
{
	return preempt_count();
}

void __st_count_set(u32 count)
{
	preempt_count_set(count);
}

u32 __st_count_add(u32 val)
{
	return __preempt_count_add_return(val);
}

u32 __st_count_sub(u32 val)
{
	return __preempt_count_sub_return(val);
}

u8 st_context_level(void)
{
	return interrupt_context_level();
}

bool st_folded(void)
{
	return test_preempt_need_resched();
}

void st_folded_set(bool folded)
{
	if (folded)
		set_preempt_need_resched();
	else
		clear_preempt_need_resched();
}

bool st_need_resched(void)
{
	return need_resched();
}

/* Bit 0 is TIF_NEED_RESCHED and bit 1 the lazy bit, from a single load. */
u32 st_requests(void)
{
	unsigned long flags = read_thread_flags();

	return !!(flags & _TIF_NEED_RESCHED) | !!(flags & _TIF_NEED_RESCHED_LAZY) << 1;
}

void st_request_resched(void)
{
	guard(irqsave)();
	set_need_resched_current();
}

bool st_mode_is_lazy(void)
{
	return preempt_model_lazy();
}

bool st_mode_preempts(void)
{
	return preempt_model_preemptible();
}

u64 st_system_time(void)
{
	return READ_ONCE(current->stime);
}

bool st_irqs_disabled(void)
{
	return irqs_disabled();
}

bool st_irq_pending(void)
{
	return READ_ONCE(local_paca->irq_happened) & ~PACA_IRQ_HARD_DIS;
}

bool st_timer_pending(void)
{
	return READ_ONCE(local_paca->irq_happened) & PACA_IRQ_DEC;
}

bool st_rcu_blocked(void)
{
#ifdef CONFIG_PREEMPT_RCU
	return READ_ONCE(current->rcu_read_unlock_special.b.blocked);
#else
	return false;
#endif
}

int st_rcu_depth(void)
{
	return rcu_preempt_depth();
}

unsigned long st_rcu_start(void)
{
	return start_poll_synchronize_rcu();
}

bool st_rcu_ended(unsigned long cookie)
{
	return poll_state_synchronize_rcu(cookie);
}

/* The accessor is the real one; that no device is behind it changes nothing. */
void st_mmio_write(void)
{
	static u32 target;

	out_le32((u32 __force __iomem *)&target, 1);
}

bool st_mmiowb_pending(void)
{
#ifdef CONFIG_MMIOWB
	return READ_ONCE(local_paca->mmiowb_state.mmiowb_pending);
#else
	return false;
#endif
}
