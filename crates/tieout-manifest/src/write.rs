//! `tieout manifest write`.

use tieout_dataset::Context;
use tieout_files::Source;
use tieout_files::location::DELTA_LOG;
use tieout_files::write::Output;
use tieout_model::words::counted;
use tieout_model::{Checksum, Error, ReadOptions, Report, Result, WriteManifestRequest};

use crate::files::{Order, measure};
use crate::outcome::{Outcome, measures};
use crate::stored::Manifest;
use crate::{Subject, list, names, read_options, tally};

/// Writes the manifest of `subject`, whole or not at all.
pub fn write(request: &WriteManifestRequest, subject: Subject, context: &Context) -> Result<Report> {
    let (path, options) = (request.manifest.display().to_string(), read_options(&request.read)?);
    refuse_to_replace(&path, context)?;
    let listed = list::named_for(&request.manifest);
    let checksums = match (&request.checksums[..], listed) {
        ([], listed) => vec![listed.unwrap_or(Checksum::Sha256)],
        (given, listed) if listed.is_none_or(|listed| given == [listed]) => given.to_vec(),
        _ => {
            return Err(
                Error::new(format!("{path} is named as a list of another checksum")).help("choose another name")
            );
        }
    };
    if !matches!(subject, Subject::Files) && (listed.is_some() || checksums != [Checksum::Sha256]) {
        return Err(Error::new("rows and messages take a JSON manifest, with a checksum of tieout's own")
            .help("leave out --checksum, and end the manifest's name with .json"));
    }

    let (mut manifest, mut outcome) = (Manifest::new(&request.read), Outcome::new(&request.data, Some(&path), context));
    match (tally::of(subject, &options, context)?, subject) {
        (Some(tally), Subject::Messages(_)) => {
            outcome.tallied("messages", &tally, &tally, request.allow_empty);
            manifest.messages = Some(tally);
        }
        (Some(tally), _) => {
            outcome.tallied("rows", &tally, &tally, request.allow_empty);
            manifest.rows = Some(tally);
        }
        (None, _) => {
            let counts_records = !request.no_records && listed.is_none();
            describe_files(request, (&checksums, counts_records), &options, &mut manifest, &mut outcome, context)?;
        }
    }
    if !outcome.has_failed() {
        let text = if listed.is_some() { list::write(&manifest.files) } else { manifest.to_json()? };
        Output::save(&request.manifest, text.as_bytes())?;
        outcome.report.written = true;
    }
    Ok(outcome.finish())
}

/// An error unless `path` is free or holds an earlier manifest. It could be data, if the two were swapped.
fn refuse_to_replace(path: &str, context: &Context) -> Result<()> {
    if path == "-" || path.contains("://") {
        return Err(
            Error::new("a manifest is written to a file on this machine").help("write it here, and then copy it")
        );
    }
    let is_taken = std::fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0);
    if is_taken && Manifest::read(&Source::open(path, context)?).is_err() {
        return Err(Error::new(format!("{path} is there already, and is no manifest"))
            .in_file(path)
            .help("name the data first and then the manifest to write; or remove the file"));
    }
    Ok(())
}

fn describe_files(
    request: &WriteManifestRequest,
    (checksums, counts_records): (&[Checksum], bool),
    options: &ReadOptions,
    manifest: &mut Manifest,
    outcome: &mut Outcome,
    context: &Context,
) -> Result<()> {
    let mut listing = tieout_lake::list(&request.data, context)?;
    // A Delta table is nothing without its log.
    let is_log = |name: &String| name.strip_suffix('/').is_some_and(|folder| folder.ends_with(DELTA_LOG));
    manifest.hidden = request.hidden || listing.passed_over.iter().any(is_log);
    if manifest.hidden && listing.is_folder {
        listing = tieout_lake::list_all(&request.data, context)?;
    }
    listing.files.retain(|file| !names::is_at(file, &request.manifest.to_string_lossy(), context));
    if listing.files.is_empty() {
        let help = if listing.passed_over.is_empty() {
            "check the path"
        } else {
            "--hidden takes in names that start with _ or ."
        };
        return Err(Error::new(format!("there is no file to describe in {}", outcome.report.data)).help(help));
    }
    if listing.files.iter().any(|file| tieout_lake::masked(&file.name, &context.mask) != file.name) {
        return Err(Error::new("the names of the files hold values of a masked column, and a manifest must list them")
            .help("leave out --mask"));
    }
    listing.note(context).inspect(|note| outcome.note(note));

    let is_table = |name: &str| {
        let is_told = options.format.is_some() || (!request.read.is_empty() && !listing.is_folder);
        !name.split('/').any(tieout_files::location::is_hidden) && (is_told || tieout_files::is_named_as_table(name))
    };
    let orders = listing.files.iter().map(|file| Order {
        file,
        checksums: checksums.to_vec(),
        records: counts_records && is_table(&file.name),
    });
    let found = measure(&orders.collect::<Vec<_>>(), options, context)?;
    let unreadable: Vec<&Error> = found.iter().filter_map(|found| found.unreadable.as_ref()).collect();
    outcome.report.warnings.extend(unreadable.first().map(|first| {
        format!("The records of {} could not be counted: {first}.", counted(unreadable.len() as u64, "file"))
    }));
    for entry in found.into_iter().map(|found| found.entry) {
        outcome.measured(&entry.name, measures(&entry, &entry));
        outcome.count(entry.bytes, entry.records);
        manifest.files.push(entry);
    }
    manifest.file_count = Some(manifest.files.len() as u64);
    Ok(())
}
