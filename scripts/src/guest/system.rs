// SPDX-License-Identifier: GPL-2.0

//! What a guest's initramfs holds.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};

use super::{
    image::{Image, DATA, DIRECTORY, LINK, PROGRAM, WORK},
    policy::{FileContexts, Policy},
    programs, Content, Guest, Machine,
};
use crate::{build::Kernel, host};

/// What the kernel and `/init` create, and a confined program may use.
const CREATED: [(&str, u32); 8] = [
    ("/bin/sh", LINK),
    ("/dev/console", libc::S_IFCHR),
    ("/dev/null", libc::S_IFCHR),
    ("/dev/random", libc::S_IFCHR),
    ("/dev/shm", DIRECTORY),
    ("/dev/tty", libc::S_IFCHR),
    ("/dev/urandom", libc::S_IFCHR),
    ("/dev/zero", libc::S_IFCHR),
];

/// Returns the guest's initramfs, uncompressed because an emulated CPU would have to unpack it,
/// and how many files it has.
pub fn build(guest: &Guest) -> Result<(Vec<u8>, usize)> {
    let mut image = assemble(guest, &guest.kernel)?;
    if let Some(second) = &guest.second_kernel {
        image.add("/boot/initrd", DATA, assemble(guest, second)?.archive()?);
        image.copy("/boot/vmlinux", &second.vmlinux)?;
        image.copy("/bin/lab-kexec", &host::asset("scripts/guest/init-kexec")?)?;
    }
    Ok((image.archive()?, image.0.len()))
}

fn assemble(guest: &Guest, kernel: &Kernel) -> Result<Image> {
    let mut image = Image::default();
    let packages = &guest.session.packages;
    if !packages.names.is_empty() {
        image.unpack(packages)?;
        add_base_files(&mut image);
    }
    match &guest.init {
        Some(init) => image.add(
            "/init",
            PROGRAM,
            fs::read(init).context("cannot read /init")?,
        ),
        None => add_system(&mut image, guest, kernel)?,
    }
    let mut files = programs::Files::new();
    for (packages, names) in &guest.programs {
        let root = host::guest_root(&Vec::from_iter(packages.iter().map(String::as_str)))?;
        for name in names {
            programs::gather(&root, name, &mut files)?;
        }
    }
    image.add_programs(files);
    let mut given = Image::default();
    for (name, content) in &guest.files {
        match content {
            Content::Host(path) => given.copy(name, path)?,
            Content::Bytes(data) => given.add(name, PROGRAM, data.as_slice()),
            Content::Directory => given.add(name, DIRECTORY, []),
        }
    }
    given.add_libraries(packages)?;
    image.0.append(&mut given.0);
    image.add("/tmp", libc::S_IFDIR | 0o1777, []);
    if guest.selinux && guest.init.is_none() {
        add_policy(&mut image, &guest.policy, kernel)?;
    }
    Ok(image)
}

fn add_system(image: &mut Image, guest: &Guest, kernel: &Kernel) -> Result<()> {
    if !kernel.enabled("CPU_LITTLE_ENDIAN") {
        refuse!(
            "{} is big-endian, and the guest's programs are little-endian",
            kernel.name
        );
    }
    for dir in ["/dev", "/proc", "/run", "/sys", WORK] {
        image.add(dir, DIRECTORY, []);
    }
    let users = "root:x:0:0::/work:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n";
    image.add("/etc/passwd", DATA, users);
    image.add("/etc/group", DATA, "root:x:0:\nnogroup:x:65534:\n");
    image.add("/etc/lab/job", DATA, guest.job.as_slice());
    for (step, text) in guest.session.steps() {
        image.add(format!("/etc/lab/{step}"), DATA, text);
        image.add("/etc/lab/command", DATA, guest.job.as_slice());
        image.copy("/etc/lab/job", &host::asset("scripts/guest/session")?)?;
    }
    image.copy("/init", &host::asset("scripts/guest/init")?)?;

    let mut files = programs::Files::new();
    let root = host::guest_root(&programs::PACKAGES)?;
    let busybox = programs::gather(&root, "busybox", &mut files)?;
    for (path, data) in files {
        let name = if path == busybox {
            "/bin/busybox".into()
        } else {
            path
        };
        image.add(name, PROGRAM, data);
    }

    if guest.hardware.machine == Machine::Powernv {
        image.add("/etc/lab/one-console", DATA, []);
    }
    if guest.module {
        if let Some(module) = kernel.bench_module()? {
            image.copy("/preempt_bench.ko", &module)?;
        }
        if let Some(module) = kernel.policy_module()? {
            image.copy("/steal_policy.ko", &module)?;
            // A campaign's plan loads it with modprobe, as on an LPAR.
            let index = format!("/lib/modules/{}/modules.dep", kernel.release);
            image.add(index, DATA, "/steal_policy.ko:\n");
        }
    }
    Ok(())
}

/// What packages take for granted on an installed system.
fn add_base_files(image: &mut Image) {
    for dir in ["/var/cache", "/var/lib", "/var/log"] {
        image.add(dir, DIRECTORY, []);
    }
    image.add("/var/tmp", libc::S_IFDIR | 0o1777, []);
    image.add("/var/run", LINK, "/run");
    image.add("/etc/hosts", DATA, "127.0.0.1 localhost\n");
}

/// Comes last, since it labels all that is there.
fn add_policy(image: &mut Image, policy: &Policy, kernel: &Kernel) -> Result<()> {
    if !kernel.enabled("SECURITY_SELINUX") {
        return match policy {
            Policy::Lab => Ok(()),
            _ => Err(bad_input!(
                "{} has no SELinux for the policy {policy}; --policy lab does without",
                kernel.name
            )),
        };
    }
    let (compiled, contexts) = policy.compile(kernel)?;
    image.copy("/etc/lab/policy", &compiled)?;
    if *policy != Policy::Lab {
        image.add("/etc/lab/confined", DATA, []);
    }
    if let Some(contexts) = contexts {
        image.copy("/etc/lab/init", &host::asset("scripts/guest/init")?)?;
        image.copy("/init", &host::asset("scripts/guest/init-tmpfs")?)?;
        let label = host::compile_guest_c("scripts/guest/label.c", &[])?;
        image.copy("/etc/lab/label", &label)?;
        image.add("/etc/lab/labels", DATA, labels(image, &contexts)?);
    }
    Ok(())
}

/// The input of `scripts/guest/label.c`.
fn labels(image: &Image, contexts: &FileContexts) -> Result<Vec<u8>> {
    let mut kinds = BTreeMap::from([(libc::S_IFDIR, vec![Path::new("/")])]);
    let created = CREATED.map(|(name, mode)| (Path::new(name), mode));
    let files = image.0.iter().map(|(path, (mode, _))| (&**path, *mode));
    // These have file systems of their own mounted on them.
    let files = files.filter(|(path, _)| !path.starts_with("/proc") && !path.starts_with("/sys"));
    for (path, mode) in files.chain(created) {
        kinds.entry(mode & libc::S_IFMT).or_default().push(path);
    }
    let mut list = Vec::new();
    for (kind, paths) in kinds {
        for (path, label) in paths.iter().zip(contexts.look_up(kind, &paths)?) {
            if let Some(label) = label {
                list.extend(format!("{}\0{label}\0", path.display()).into_bytes());
            }
        }
    }
    Ok(list)
}
