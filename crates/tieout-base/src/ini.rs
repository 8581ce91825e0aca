//! The option files of database and cloud clients. Libraries for INI refuse MySQL's bare flags and `!include` lines.

/// The `name = value` lines that stand under each `[title]` that `is_wanted`, in the file's order. `None` if there is no
/// such title.
pub fn settings(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<Vec<(&str, &str)>> {
    let (mut inside, mut found) = (false, None);
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some((title, _)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            inside = is_wanted(title.trim());
            found = found.or(inside.then(Vec::new));
        } else if let Some(found) = found.as_mut().filter(|_| inside && !line.starts_with(['#', ';'])) {
            found.extend(line.split_once('=').map(|(name, value)| (name.trim(), value.trim())));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_wanted_groups_of_a_file_count() {
        let under =
            |wanted| settings("a=0\n[client]\n# b=1\nc = 2\nflag\n[bare]\n[server]\nd=3", |title| title == wanted);
        assert_eq!(["client", "bare", "other"].map(under), [Some(vec![("c", "2")]), Some(vec![]), None]);
    }
}
