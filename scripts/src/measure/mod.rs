// SPDX-License-Identifier: GPL-2.0

pub mod attribute;
pub mod cost;
pub mod profile;
pub mod run;
