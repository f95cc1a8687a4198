// SPDX-License-Identifier: GPL-2.0

//! An export refuses or completes, and loses nothing. Each case has a toy kernel and series.

use anyhow::{ensure, Result};

use super::workshop::Workshop;
use crate::suite::equal;
use crate::suite::{Case, Cx};

/// A name, what the user does after an import of the whole series, and what the refusal says.
const REFUSALS: [(&str, &str, &str); 18] = [
    ("edited-patch", "echo mine >>$P/two/0001*", "two-a.patch has changed since"),
    ("edited-list", "sed -i /two-b/d $P/series", "series has changed since"),
    ("added-patch", "echo two/0003-mine.patch >>$P/series", "series has changed since"),
    (
        "untracked-patch-in-the-way",
        "echo mine >$P/powerpc/0003-new.patch; seq 3 >one; git commit -am new",
        "would be overwritten",
    ),
    (
        "cover-edited-twice",
        "sed -i s/none/some/ $P/powerpc/0000*; git config branch.paca-preempt.description Mine",
        "make them agree",
    ),
    ("edited-tree", "echo mine >>one", "M one"),
    ("staged-edit", "echo mine >>one; git add one", "M  one"),
    ("new-file", "git config status.showUntrackedFiles no; touch mine.c", "?? mine.c"),
    (
        "edited-worktree",
        "git checkout linux; git worktree add ../other paca-preempt; echo mine >>../other/one",
        "other has uncommitted changes",
    ),
    ("mid-rebase", "git rebase --exec false HEAD~2 || true", "finish or abort"),
    ("merge", "git merge --no-ff --no-edit author", "is a merge"),
    ("empty-commit", "git commit --allow-empty -m new", "is empty"),
    ("binary", r"printf '\0' >one; git commit -am new", "binary file"),
    (
        "new-base",
        "git checkout linux; touch x; git add x; git commit -m 7.3.9; git rebase linux paca-preempt",
        "git update-ref refs/paca-preempt/base",
    ),
    ("scattered", "seq 3 >one; git commit -am new -m 'Part: one'", "not together"),
    ("no-cover", "seq 3 >one; git commit -am new -m 'Part: four'", "four/0000-cover-letter"),
    ("bad-name", "seq 3 >one; git commit -am new -m 'Part: ../x'", "cannot be the name"),
    ("need-dropped", "git rebase --onto HEAD~6 HEAD~4", "three needs two"),
];

/// Settings that change what git writes.
const ANOTHER_USER: &str = "
for setting in user.name=Other user.email=other@localhost diff.context=5 diff.noprefix=true \
    diff.algorithm=patience diff.suppressBlankEmpty=true core.abbrev=20 format.signOff=true \
    format.signature=Mine format.thread=deep format.to=list@localhost format.suffix=.txt \
    format.from=true format.numbered=false format.useAutoBase=true log.date=iso color.ui=always \
    i18n.logOutputEncoding=latin1
do
    git config ${setting%=*} ${setting#*=}
    git config --global ${setting%=*} ${setting#*=}
done
export TZ=NZST-12 LC_ALL=C.UTF-8 GIT_DIFF_OPTS=-u7 GIT_COMMITTER_NAME=Another
";

/// Drops `one b`, which renumbers a patch, and adds a patch of 4 KiB to `powerpc`.
const EDIT: &str = "git rebase --onto HEAD~7 HEAD~6; seq 900 >>powerpc; git commit -am new";

const EDITED: &str = "one/1-one-a # About two two/1-two-a two/2-two-b three/1-three-a \
    three/2-three-b powerpc/1-powerpc-a powerpc/2-powerpc-b powerpc/3-new";

const SAVE: &str = "mkdir ../saved; cp -a $P $PWD ../saved";
const RESTORE: &str = "cd; rm -r $P linux; cp -a saved/* .; cd linux";

pub fn cases() -> Vec<Case> {
    let case = |name: &str, body: fn(&Workshop) -> Result<()>| {
        Case::quick(format!("series/export/{name}"), move |_| {
            body(&Workshop::toy()?)
        })
    };
    vec![
        Case::quick("series/export/refusals", refusals),
        case("no-edits", no_edits),
        case("same-for-anyone", same_for_anyone),
        case("keeps-other-work", keeps_other_work),
        case("closed-pipe", closed_pipe),
        case("full-disk", full_disk),
        case("failed-move", |it| broken_move(it, "exit 1")),
        case("killed", |it| broken_move(it, "kill -KILL $PPID; exit 1")),
        case("half-imported", half_imported),
        case("resolved", resolved),
        case("notes", notes),
        case("partial", partial),
        case("reworded", reworded),
        case("new-part", new_part),
        case("moved", moved),
        case("then-prepare", then_prepare),
    ]
}

fn refusals(cx: &Cx) -> Result<()> {
    let workshop = Workshop::toy()?;
    workshop.sh("series import .")?;
    workshop.sh(SAVE)?;
    for (name, edit, cause) in REFUSALS {
        workshop.sh(&format!("{RESTORE}; {edit}"))?;
        cx.check(name, workshop.refused("series export .", cause));
    }
    Ok(())
}

fn lists(workshop: &Workshop, expected: &str) -> Result<()> {
    let listed = workshop.sh(r"sed 's/000//; s/\.patch//' $P/series | xargs")?;
    that!(listed.trim() == expected, "the series is {listed}")
}

/// The toy's patches are not as the script would write them, and here have CRLF and a BOM too.
fn no_edits(workshop: &Workshop) -> Result<()> {
    workshop.sh(r"sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' $P/series $P/two/* $P/powerpc/*")?;
    let before = workshop.files()?;
    workshop.sh(&format!(
        "series import . three powerpc steal
        {ANOTHER_USER}
        series export . steal
        git -c format.useAutoBase=false rebase --force-rebase linux paca-preempt
        series export ."
    ))?;
    workshop.changed_only(&before, &[])
}

fn same_for_anyone(workshop: &Workshop) -> Result<()> {
    workshop.sh(&format!("series import .; {EDIT}; {SAVE}"))?;
    workshop.sh("series export .")?;
    let first = workshop.files()?;
    workshop.sh(&format!("{RESTORE}; {ANOTHER_USER} series export ."))?;
    workshop.changed_only(&first, &[])
}

fn keeps_other_work(workshop: &Workshop) -> Result<()> {
    workshop.sh(&format!("series import .; {EDIT}"))?;
    workshop.sh("echo mine >$P/one/0009-mine.patch; sed -i s/none/some/ $P/{one,powerpc}/0000*")?;
    workshop.sh("printf -- '---\nbase-commit: 1\n' >>$P/one/0000-cover-letter.patch")?;
    let before = workshop.files()?;
    workshop.sh("series export .")?;
    let files = workshop.files()?;
    ensure!(files["one/0009-mine.patch"] == "mine\n", "a patch is lost");
    for (part, text) in [
        ("one", "Figures (1):\n  some\n"),
        ("one", "base-commit: 1\n"),
        ("one", "Zoë (1):\n  one a\n\n one |"),
        ("powerpc", "Figures (1):\n  some\n"),
    ] {
        let cover = &files[&format!("{part}/0000-cover-letter.patch")];
        ensure!(cover.contains(text), "{text:?} is not in:\n{cover}");
        ensure!(cover.matches(" changed, ").count() == 1, "{cover}");
    }
    workshop.changed_only(&before, &["one", "powerpc", "series"])?;

    workshop.sh("git config branch.paca-preempt.description Mine; series export .")?;
    workshop.sh("grep -F '0/3] Mine' $P/powerpc/0000*")?;
    workshop.changed_only(&files, &["powerpc/0000-cover-letter.patch"])
}

fn is_edited(workshop: &Workshop) -> Result<()> {
    lists(workshop, EDITED)?;
    // The patches make the branch again.
    workshop.sh("git checkout linux; git branch -m paca-preempt edited; series import .")?;
    workshop
        .sh("git diff --exit-code edited; test ! -e $P/one/0002*")
        .map(drop)
}

fn closed_pipe(workshop: &Workshop) -> Result<()> {
    workshop.sh(&format!("series import .; {EDIT}"))?;
    workshop.sh("set -o pipefail; series export . 2>&1 | true")?;
    workshop.sh("series export . >/dev/full")?;
    is_edited(workshop)
}

/// Tries the export that `script` gives for 1, 2 and so on, until one succeeds.
fn sweep(workshop: &Workshop, script: impl Fn(u32) -> String) -> Result<()> {
    workshop.sh(&format!("series import .; {EDIT}"))?;
    let before = workshop.files()?;
    let mut step = 1;
    while workshop.sh(&script(step)).is_err() {
        // Any later run clears up after one that was killed.
        ensure!(workshop.sh("series import . none").is_err());
        workshop.changed_only(&before, &[])?;
        step += 1;
        ensure!(step < 30, "no export succeeds");
    }
    ensure!(step > 3, "only {} exports failed", step - 1);
    is_edited(workshop)
}

/// A limit on the size of files makes writes fail part of the way, and needs no root.
fn full_disk(workshop: &Workshop) -> Result<()> {
    sweep(workshop, |kib| {
        format!("trap '' XFSZ; ulimit -f {kib}; series export .")
    })
}

/// The export's nth `mv` does `fault` instead.
fn broken_move(workshop: &Workshop, fault: &str) -> Result<()> {
    sweep(workshop, |nth| {
        format!(
            r#"mkdir -p ../mock; : >../mock/calls
            echo '#!/bin/sh
            echo >>../mock/calls
            if [ $(wc -l <../mock/calls) = {nth} ]; then {fault}; fi
            exec /bin/mv "$@"' >../mock/mv
            chmod +x ../mock/mv
            PATH=$PWD/../mock:$PATH TMPDIR=$PWD/../mock series export ."#
        )
    })
}

/// To export what a failed import left would drop every later patch.
fn half_imported(workshop: &Workshop) -> Result<()> {
    workshop.refused("series export .", "import it first")?;
    workshop.sh("git rm three; git commit -m 'Another kernel'")?;
    workshop.refused("series import . >&2", "Patch failed at")?;
    workshop.refused("series export .", "finish or abort")?;
    workshop.refused(
        "git am --quit; git reset --hard; series export .",
        "stopped before",
    )
}

/// The series moves to a kernel on which one patch conflicts.
fn resolved(workshop: &Workshop) -> Result<()> {
    let list = workshop.series()?;
    workshop.sh("sed -i 10s/$/new/ two; git commit -am 'Another kernel'")?;
    workshop.refused("series import . >&2", "Patch failed at")?;
    workshop.sh("git checkout --theirs two; git add two; git am --continue; series export .")?;
    ensure!(workshop.series()? == list, "the list changed");
    workshop
        .sh("grep -x -e '-two 10new' $P/two/0001*")
        .map(drop)
}

fn notes(workshop: &Workshop) -> Result<()> {
    workshop.sh("sed -i '/^---$/av2: Better.' $P/one/0001*; series import .; series export .")?;
    workshop.refused(&format!("{EDIT}; series export ."), "has notes")?;
    workshop.sh("rm $P/one/0001*; series export .")?;
    is_edited(workshop)
}

fn partial(workshop: &Workshop) -> Result<()> {
    workshop.refused(
        "series import . four",
        "choose from one, two, three, powerpc, steal",
    )?;
    let applied = workshop.sh("series import . three; git log --reverse --format=%s linux..")?;
    ensure!(
        applied == "one a\none b\ntwo a\ntwo b\nthree a\nthree b\n",
        "{applied}"
    );

    workshop.sh("git checkout linux; git branch -D paca-preempt; series import . powerpc one")?;
    workshop.sh("echo mine >>$P/two/0001*")?;
    let before = workshop.files()?;
    workshop.sh("seq 3 >>one; git commit -am new -m 'Part: two'")?;
    workshop.refused("series export .", "two was not imported")?;
    workshop.sh("git commit --amend -m new; git rebase --onto HEAD~4 HEAD~3; series export .")?;
    workshop.changed_only(&before, &["one", "powerpc", "series"])?;
    lists(workshop, EDITED)
}

/// Amends the commit `two a`, and exports.
fn amend(workshop: &Workshop, options: &str) -> Result<()> {
    let script = format!(
        "series import . two powerpc; git checkout HEAD~3; git commit --amend {options}
        git rebase --onto HEAD paca-preempt~3 paca-preempt; series export ."
    );
    workshop.sh(&script).map(drop)
}

/// The first commit of a part does not join the part before when its subject changes.
fn reworded(workshop: &Workshop) -> Result<()> {
    let before = workshop.files()?;
    amend(workshop, "-m better")?;
    workshop.sh("test -f $P/two/0001-better.patch")?;
    workshop.changed_only(&before, &["two", "series"])
}

fn moved(workshop: &Workshop) -> Result<()> {
    amend(workshop, "--no-edit --trailer Part:one")?;
    let files = workshop.files()?;
    let patch = &files["one/0003-two-a.patch"];
    ensure!(patch.contains("3/3] two a\n\nWhy.\n---\n"), "{patch}");
    workshop.sh("series export .")?;
    workshop.changed_only(&files, &[])?;
    lists(
        workshop,
        "one/1-one-a one/2-one-b one/3-two-a # About two two/1-two-b three/1-three-a \
         three/2-three-b powerpc/1-powerpc-a powerpc/2-powerpc-b",
    )
}

fn new_part(workshop: &Workshop) -> Result<()> {
    workshop.sh(r"series import . one
        mkdir $P/four; printf 'Subject: Four\n\nWhy.\n' >$P/four/0000-cover-letter.patch
        seq 3 >>steal; git commit -am first -m 'Part: four'
        seq 3 >>steal; git commit -am second
        series export .
        grep -Fx 'Subject: [PATCH 0/2] Four' $P/four/0000*
        git checkout linux; git branch -D paca-preempt; series import . four")?;
    lists(
        workshop,
        "one/1-one-a one/2-one-b four/1-first four/2-second # About two two/1-two-a two/2-two-b \
         three/1-three-a three/2-three-b powerpc/1-powerpc-a powerpc/2-powerpc-b",
    )
}

/// A branch to mail starts from the kernel, whichever of the script's branches is checked out.
fn then_prepare(workshop: &Workshop) -> Result<()> {
    let script = "series import . three powerpc steal; for part in one steal powerpc; do
        series prepare . $part >&2; git rev-list --count linux..; done";
    equal(&*workshop.sh(script)?, "3\n3\n3\n")
}
