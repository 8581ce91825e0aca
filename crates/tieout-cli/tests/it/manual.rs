//! Help, completions and man pages.

use crate::support::Sandbox;

/// The words of every command at or under `command`, each with its help.
fn commands(sandbox: &Sandbox, command: &str) -> Vec<(String, String)> {
    let help = sandbox.run(&format!("{command} --help")).stdout;
    let listed = help.split("\n\n").find_map(|part| part.strip_prefix("Commands:\n")).unwrap_or_default();
    let names = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let inner = names.filter(|name| !["", "help"].contains(name));
    let inner: Vec<_> = inner.flat_map(|name| commands(sandbox, &format!("{command} {name}"))).collect();
    [vec![(command.to_owned(), help)], inner].concat()
}

#[test]
fn every_command_has_examples_whose_options_exist() {
    let sandbox = Sandbox::new();
    let commands = commands(&sandbox, "tieout");
    assert!(commands.iter().any(|command| command.0 == "tieout manifest verify"));
    for (command, help) in commands {
        let examples = help.split_once("\nExample").map_or("", |parts| parts.1);
        assert!(examples.contains(&format!("\n  {command}")), "`{command} --help` has no example");
        for example in examples.lines().filter(|line| line.starts_with("  tieout ")) {
            // Help may have wrapped the example, so only its options are sure to be whole.
            let words: Vec<&str> = example.split_whitespace().collect();
            let end = words.iter().position(|word| ["|", ">", "&&"].contains(word)).unwrap_or(words.len());
            let named = words[..end].iter().take(if words[1] == "manifest" { 3 } else { 2 });
            let own = sandbox.run(&format!("{} --help", Vec::from_iter(named.copied()).join(" "))).stdout;
            for option in words[..end].iter().filter(|word| word.starts_with("--")) {
                let is_declared =
                    |line: &str| line.trim_start().starts_with('-') && line.split(' ').any(|word| word == *option);
                assert!(own.lines().any(is_declared), "`{example}` has an option that does not exist");
            }
        }
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "complete.bash",
        r#"source tieout.bash
           COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
           _tieout tieout "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
           echo "${COMPREPLY[@]}""#,
    );
    sandbox.run("tieout completions bash > tieout.bash");
    for (typed, offered) in [("tot", "totals"), ("diff --abs", "--abs-tol"), ("manifest ver", "verify")] {
        assert_eq!(sandbox.run(&format!("bash complete.bash tieout {typed}")).stdout.trim(), offered);
    }
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(sandbox.run(&format!("tieout completions {shell}")).stdout.contains("abs-tol"), "{shell}");
    }
}

#[test]
fn every_command_has_a_man_page() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("tieout man --out pages").exit, Some(0));
    let pages = commands(&sandbox, "tieout").into_iter().map(|command| format!("{}.1", command.0.replace(' ', "-")));
    let mut pages = Vec::from_iter(pages);
    pages.sort();
    assert_eq!(sandbox.list("pages"), pages);
    let diff = String::from_utf8(sandbox.read("pages/tieout-diff.1")).unwrap();
    assert!(diff.contains(r"\-\-abs\-tol") && diff.contains(r"\-\-memory\-limit") && diff.contains("before.csv"));
    assert!(sandbox.run("tieout man").stdout.contains(".TH tieout 1"));
    assert_eq!(sandbox.run("tieout man --out pages/tieout.1").exit, Some(2));
}
