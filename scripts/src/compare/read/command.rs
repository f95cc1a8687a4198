// SPDX-License-Identifier: GPL-2.0

//! Finds the shell's lines that start a tool.
//!
//! All of such a line describes the load, including any wrapper such as taskset(1). Only what is
//! surely a prompt or an output file is dropped, so a mistake keeps runs apart.

use ::regex::Regex;

use super::reading::{LogLine, Shape};

/// A terminal takes no longer command than this.
const LONGEST: usize = 4096;

fn without_output(words: &str) -> String {
    let output =
        regex!(r"(?:[12&]?>+ ?|\B--(?:yaml|log-file|output)[ =])[^ ;]+|\|&?[^;&]*|<[-=].*");
    output.replace_all(words, "").trim().to_owned()
}

/// The last command in `text`, of any program. Only a plain prompt shows one. After `#`, it needs
/// an option to be no comment.
pub fn last_typed(text: &str) -> Option<String> {
    let typed = regex!(r"(?m)^(?:(?:[^ \n]+@.*?[$#]|[$❯]) (.+)|# ([a-z./].* --?[a-zA-Z].*))");
    let (_, [words]) = typed.captures_iter(text).last()?.extract();
    (!regex!("^(?:cat|tail|grep) ").is_match(words)).then(|| without_output(words))
}

/// If `line` runs `program`, whose pattern ends in a space, gives the command. With arguments and
/// no wrapper, gives only the arguments.
pub fn command(line: &LogLine, program: &Regex) -> Option<String> {
    let text = (line.text.len() <= LONGEST).then(|| format!("{} ", line.text))?;
    let prompt =
        regex!(r"^(?:.*(?:λ|[^\pL\pM\pN -~]) *|.*?(?:[$#] |(?:^|[^ 0-9][0-9]*)[%>] )|\++ )");
    let after = |at: usize| prompt.find(&text[..at]).map(|prompt| prompt.end());
    let (found, start) = program.find_iter(&text).find_map(|found| {
        // Without a prompt, a word after the name makes the line prose.
        let bare = regex!(r"^ *(?:$|[-0-9./;|&]|[$>] ?[a-zA-Z{])").is_match(&text[found.end()..]);
        let start = after(found.start()).or((bare || found.as_str() == "perf stat ").then_some(0));
        Some((found, start?))
    })?;
    let wrapper = &text[start..found.start()];
    // Some tools quote their commands afterwards.
    if regex!(r#"(?:stats for|being timed:|invoked with) ['"]"#).is_match(wrapper) {
        return None;
    }
    let wrapper = regex!(r"^ *(?:sudo |time )*(.*?)(?:[^ ]*/)?$").replace(wrapper, "$1");
    let arguments = without_output(&text[found.end()..]);
    let words = match wrapper.is_empty() && !arguments.is_empty() {
        true => arguments,
        false => format!("{wrapper}{}{arguments}", found.as_str()),
    };
    Some(Vec::from_iter(words.split_whitespace()).join(" "))
}

/// Pairs each line with the last command up to it that ran `program`, as a run's shape.
pub fn with_commands<'a, 'b>(
    lines: &'a [LogLine<'b>],
    program: &'a Regex,
) -> impl Iterator<Item = (&'a LogLine<'b>, Shape)> {
    lines.iter().scan(Shape::new(), move |shape, line| {
        shape.extend(command(line, program).map(|words| ("command", words)));
        Some((line, shape.clone()))
    })
}
