// SPDX-License-Identifier: GPL-2.0

//! The paca-preempt lab.
//!
//! Data flows one way: [`build`] makes a kernel, [`guest`] boots it, [`measure`] turns what the
//! guest did into [`results`], and [`report`] and [`compare`] present them.

pub mod build;
pub mod campaign;
pub mod compare;
pub mod contention;
pub mod doctor;
pub mod error;
pub mod guest;
pub mod host;
pub mod measure;
pub mod modes;
pub mod report;
pub mod results;
pub mod suite;
