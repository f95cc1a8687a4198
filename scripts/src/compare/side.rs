// SPDX-License-Identifier: GPL-2.0

//! Gathers one side's files, and reduces them to one value a boot.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure, Context, Result};
use indexmap::{IndexMap, IndexSet};
use statrs::statistics::Statistics;
use walkdir::WalkDir;

use super::read::{self, Better, Loads, Log, Pattern};
use super::words::list;
use super::{boots, copies};

/// The files of A or of B.
#[derive(Clone, Debug, Default)]
pub struct Side {
    pub label: String,
    pub logs: Vec<(PathBuf, Log)>,
    pub warnings: Vec<String>,
}

/// One row of one side.
#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    pub unit: String,
    pub better: Better,
    pub boots: Vec<f64>,
    pub exact: bool,
    pub disturbed: u64,
}

/// The runs of one row, by the index of each boot's first file.
pub(super) type RunsByBoot = BTreeMap<usize, Vec<f64>>;

impl Side {
    /// Reads a file, or every file in a folder and below it.
    pub fn load(path: &Path, pattern: Option<&Pattern>) -> Result<Self> {
        let mut side = Self {
            label: path.display().to_string(),
            ..Self::default()
        };
        let (files, mut readings) = (side.files(path)?, Vec::new());
        for file in side.without_links(files) {
            let read = read::contents(&file).and_then(|bytes| read::runs(&bytes, pattern));
            let reading = read.with_context(|| file.display().to_string())?;
            readings.push((file, reading));
        }
        ensure!(!readings.is_empty(), "{}: the folder is empty", side.label);

        let (boots, warning) = boots::identify(path, &readings);
        side.warnings.extend(warning);
        let mut by_boot: HashMap<_, Vec<_>> = HashMap::new();
        for ((_, reading), boot) in readings.iter().zip(&boots) {
            by_boot.entry(boot).or_default().push(reading);
        }
        let loads = by_boot
            .into_iter()
            .map(|(boot, all)| (boot, Loads::of(all)));
        let loads: HashMap<_, _> = loads.collect();
        let mut sources = Vec::new();
        for ((file, reading), boot) in readings.into_iter().zip(&boots) {
            let (mut log, of_figures) = reading.finish(&loads[boot]);
            log.environment
                .insert("boot_id".into(), [boot.clone()].into());
            side.logs.push((file, log));
            sources.push(of_figures);
        }
        side.warnings
            .extend(copies::drop_restated(&mut side.logs, &mut sources));
        side.warnings.extend(copies::suspects(&side.logs, &sources));
        Ok(side)
    }

    fn files(&mut self, path: &Path) -> Result<Vec<PathBuf>> {
        if !path.is_dir() {
            return Ok(vec![path.to_owned()]);
        }
        let (mut files, mut hidden) = (Vec::new(), Vec::new());
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name();
        for entry in walk.min_depth(1).into_iter().filter_entry(|entry| {
            let shown = !entry.file_name().as_encoded_bytes().starts_with(b".");
            hidden.extend((!shown).then(|| entry.path().display().to_string()));
            shown
        }) {
            let entry = entry?;
            if entry.file_type().is_file() {
                files.push(entry.into_path());
            } else if !entry.file_type().is_dir() {
                bail!("{}: not a regular file", entry.path().display());
            }
        }
        if !hidden.is_empty() {
            self.warnings
                .push(format!("hidden, and not read: {}", list(hidden)));
        }
        Ok(files)
    }

    /// Keeps one name of each file.
    fn without_links(&mut self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        let (mut seen, mut links) = (BTreeSet::new(), Vec::new());
        files.retain(|file| {
            let first = file
                .metadata()
                .map_or(true, |it| seen.insert((it.dev(), it.ino())));
            links.extend((!first).then(|| file.display().to_string()));
            first
        });
        if !links.is_empty() {
            self.warnings.push(format!(
                "links to other files, and not read again: {}",
                list(links)
            ));
        }
        files
    }

    /// The kernels that the figures name, in order of first appearance.
    pub fn kernels(&self) -> Vec<String> {
        let figures = self.logs.iter().flat_map(|(_, log)| &log.figures);
        let kernels = IndexSet::<_>::from_iter(figures.filter_map(|it| it.kernel.as_ref()));
        kernels.into_iter().cloned().collect()
    }

    /// Keeps one kernel's figures.
    pub fn select(&mut self, kernel: &str) -> Result<()> {
        let kernels = self.kernels();
        ensure!(
            kernels.iter().any(|name| name == kernel),
            "{} has no kernel {kernel:?}; it has {}",
            self.label,
            if kernels.is_empty() {
                "no kernel names".into()
            } else {
                list(kernels)
            }
        );
        for (path, log) in &mut self.logs {
            ensure!(
                log.figures.iter().all(|figure| figure.kernel.is_some()),
                "{}: a plain log does not say whether it is from {kernel}",
                path.display()
            );
            log.figures
                .retain(|figure| figure.kernel.as_deref() == Some(kernel));
        }
        self.logs.retain(|(_, log)| !log.figures.is_empty());
        self.label = format!("{kernel} in {}", self.label);
        Ok(())
    }

    /// Moves each figure's kernel into its name, to compare kernel by kernel.
    pub fn name_by_kernel(&mut self) {
        for figure in self.logs.iter_mut().flat_map(|(_, log)| &mut log.figures) {
            if let Some(kernel) = figure.kernel.take() {
                figure.name = format!("{kernel}: {}", figure.name);
            }
        }
    }

    /// Keeps the figures whose names match.
    pub(super) fn keep_rows(&mut self, names: &regex::Regex) -> Result<()> {
        for (_, log) in &mut self.logs {
            log.figures.retain(|figure| names.is_match(&figure.name));
        }
        self.logs.retain(|(_, log)| !log.figures.is_empty());
        ensure!(
            !self.logs.is_empty(),
            "{}: no row's name matches --rows",
            self.label
        );
        Ok(())
    }

    /// Every value that each condition has on this side.
    pub fn environment(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut all: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (key, values) in self.logs.iter().flat_map(|(_, log)| &log.environment) {
            let values = values.iter().map(String::as_str);
            all.entry(key.as_str()).or_default().extend(values);
        }
        all
    }

    /// Each row, without its `boots`, and its runs. A file is a boot, unless it shares a
    /// `boot_id`.
    pub(super) fn runs(&self) -> Vec<(Series, RunsByBoot)> {
        let mut first_file = HashMap::new();
        let mut rows = IndexMap::new();
        for (file, (_, log)) in self.logs.iter().enumerate() {
            let id = log.environment.get("boot_id");
            let boot = id.map_or(file, |id| *first_file.entry(id).or_insert(file));
            for figure in &log.figures {
                let new = || Series {
                    name: figure.name.clone(),
                    unit: figure.unit.clone(),
                    better: figure.better,
                    boots: Vec::new(),
                    exact: true,
                    disturbed: 0,
                };
                let row = rows.entry((&figure.name, &figure.unit));
                let (series, runs) = row.or_insert_with(|| (new(), RunsByBoot::new()));
                let runs = runs.entry(boot).or_default();
                runs.push(figure.value);
                series.exact &= figure.exact && runs[0] == figure.value;
                series.disturbed = series.disturbed.saturating_add(figure.disturbed);
            }
        }
        rows.into_values().collect()
    }

    /// Averages the runs within each boot.
    pub fn series(&self) -> Vec<Series> {
        let reduce = |(series, runs): (Series, RunsByBoot)| {
            let boot = |runs: Vec<f64>| {
                if series.exact {
                    runs[0]
                } else {
                    mean(&runs)
                }
            };
            Series {
                boots: runs.into_values().map(boot).collect(),
                ..series
            }
        };
        self.runs().into_iter().map(reduce).collect()
    }
}

/// The mean, without the error in its last bits.
fn mean(runs: &[f64]) -> f64 {
    match runs.mean() {
        mean if mean.abs() < 1e-13 * runs.abs_max() => 0.0,
        mean => read::rounded(mean),
    }
}
