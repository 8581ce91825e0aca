//! Which columns some work may use, told from its request alone, before any column is known.

use arrow::datatypes::{DataType, Field};
use tieout_base::names;
use tieout_values::column::Mark;

use crate::{Dataset, Wanted};

/// The key that marks the field of a column that was not fetched.
const UNFETCHED: &str = "tieout.unfetched";

/// The columns whose values may be read. It errs only by holding too many.
#[derive(Debug, Clone)]
pub struct Needs {
    /// Whether a column is needed if nothing speaks of it.
    by_default: bool,
    /// Names that are only looked up, exactly and folded.
    looked_up: Vec<(String, String)>,
    /// Names, paths and SQL, folded.
    texts: Vec<String>,
}

impl Needs {
    /// Every column.
    pub fn all() -> Self {
        Self { by_default: true, looked_up: Vec::new(), texts: Vec::new() }
    }

    /// No column.
    pub fn none() -> Self {
        Self { by_default: false, ..Self::all() }
    }

    /// The `columns` that a user chose, or else all but those to `ignore`.
    pub fn chosen(columns: &[String], ignore: &[String]) -> Self {
        Self { by_default: columns.is_empty(), ..Self::all() }.and(columns).looking_up(ignore)
    }

    /// The same with every column whose name stands in one of `texts`, which may be names, paths or SQL.
    pub fn and(mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.texts.extend(texts.into_iter().map(|text| folded(text.as_ref())));
        self
    }

    /// The same for work that looks `names` up, and reads no values under them. Only its values show which fields a
    /// column has, so a path needs its column.
    pub fn looking_up(mut self, names: &[String]) -> Self {
        self.looked_up.extend(names.iter().map(|name| (name.clone(), folded(name))));
        self
    }

    /// Whether every column is needed, whatever its name.
    pub fn is_all(&self) -> bool {
        self.by_default && self.looked_up.is_empty()
    }

    /// Whether the column of this name is needed.
    pub fn has(&self, name: &str) -> bool {
        let word = folded(name);
        // SQL doubles a quote inside a name.
        name.contains(['"', '`', '\''])
            || (self.by_default && self.looked_up.iter().all(|(exact, _)| exact != name))
            || self.texts.iter().any(|text| stands_in(&word, text))
            || self.looked_up.iter().any(|(exact, text)| exact != name && stands_in(&word, text))
    }

    /// What to copy of `dataset`. Rows are shown by their key, and all undeclared text is glanced at together.
    pub fn of(&self, dataset: &dyn Dataset) -> Wanted {
        let (fields, key) = (dataset.schema().fields(), dataset.primary_key().unwrap_or_default());
        let is_needed =
            |field: &Field| self.has(field.name()) || key.contains(field.name()) || Mark::Undeclared.is_on(field);
        Wanted::of((0..fields.len()).filter(|&column| dataset.remote().is_none() || is_needed(&fields[column])))
    }

    /// The field of a column that is there, but whose values, and so whose type, were not fetched.
    pub fn unfetched(name: &str) -> Field {
        Field::new(name, DataType::Null, true).with_metadata([(UNFETCHED.to_owned(), String::new())].into())
    }

    /// Whether `field` is [`Needs::unfetched`].
    pub fn is_unfetched(field: &Field) -> bool {
        field.metadata().contains_key(UNFETCHED)
    }
}

/// Through upper case, since the lower case of a sigma depends on what follows it.
fn folded(text: &str) -> String {
    names::loose(text).to_uppercase()
}

/// Whether `word` is in `text`, other than as a part of a longer word.
fn stands_in(word: &str, text: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphabetic() || letter == '_';
    let stands_at = |at: usize| {
        let after = text[at..].strip_prefix(word);
        after.is_some_and(|after| !text[..at].ends_with(is_letter) && !after.starts_with(is_letter))
    };
    word.is_empty() || (text.contains(word) && text.char_indices().any(|(at, _)| stands_at(at)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_needed_wherever_its_name_could_mean_it() {
        let list = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
        let kept = |needs: Needs| {
            let names = ["id", "Note", "note_id", "home", "a b", "ΟΔΟΣ"];
            names.into_iter().filter(|name| needs.has(name)).collect::<Vec<_>>().join(",")
        };
        assert_eq!(kept(Needs::chosen(&list(&["NOTE_ID", "home.city"]), &[])), "note_id,home");
        assert_eq!(kept(Needs::chosen(&[], &list(&["Note", "home.zip", "ID"]))), "id,note_id,home,a b,ΟΔΟΣ");
        assert_eq!(kept(Needs::chosen(&[], &list(&["id", "home"])).and(["id>1"])), "id,Note,note_id,a b,ΟΔΟΣ");
        assert_eq!(kept(Needs::none().and(["t.\"A B\" = οδοσ.x and valid"])), "a b,ΟΔΟΣ");
    }
}
