//! The kinds of value that several options take.

use tieout::{Data, Error, Result, names};

/// The names in an option that repeats and takes lists.
pub fn columns(lists: &[String]) -> Result<Vec<String>> {
    Ok(lists.iter().map(|list| names::split_list(list)).collect::<Result<Vec<_>>>()?.concat())
}

/// The dataset at `location`, read with these `NAME=VALUE` options.
pub fn data<'a>(location: &str, options: impl IntoIterator<Item = &'a String>) -> Result<Data> {
    let mut data = Data::from(location);
    options.into_iter().try_for_each(|option| data.read.set(option))?;
    Ok(data)
}

/// Options of the form `NAME=VALUE`, each value read by `read`.
pub fn assignments<T>(texts: &[String], usage: &str, read: impl Fn(&str) -> Result<T>) -> Result<Vec<(String, T)>> {
    let assignment = |text: &String| match names::split_assignment(text)? {
        (Some(name), value) => Ok((name, read(value)?)),
        (None, _) => Err(Error::new(format!("`{text}` has no `=`")).help(format!("write it as {usage}"))),
    };
    texts.iter().map(assignment).collect()
}
