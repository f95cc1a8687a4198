// SPDX-License-Identifier: GPL-2.0

//! Shares work and its results among threads.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

/// Locks a mutex, even if a test case has panicked while it held it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps `items` on `jobs` threads, and keeps their order. They are made one at a time.
pub fn in_parallel<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    jobs: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let (queue, done) = (Mutex::new(items.enumerate()), Mutex::new(BTreeMap::new()));
    let drain = || {
        for (index, item) in std::iter::from_fn(|| locked(&queue).next()) {
            let result = work(item);
            locked(&done).insert(index, result);
        }
    };
    std::thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(drain))));
    let done = std::mem::take(&mut *locked(&done));
    done.into_values().collect()
}

/// Values that are worked out once in a run.
pub struct Memo<K, V>(Mutex<BTreeMap<K, V>>);

impl<K: Ord, V: Clone> Memo<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// A failure is not kept.
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let mut known = locked(&self.0);
        let value = known.get(&key).cloned().map_or_else(make, Ok)?;
        Ok(known.entry(key).or_insert(value).clone())
    }
}
