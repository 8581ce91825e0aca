//! `tieout manifest verify`.

use std::path::Path;
use std::time::Duration;

use tieout_dataset::Context;
use tieout_files::location::is_hidden;
use tieout_lake::{File, Listing};
use tieout_model::words::counted;
use tieout_model::{Error, FileFate, ReadOptions, Report, Result, VerifyManifestRequest};

use crate::feed::Feed;
use crate::files::{Order, for_each, measure};
use crate::outcome::{Outcome, measures};
use crate::stored::{Entry, Manifest};
use crate::{Subject, names, read_options, tally, wait};

/// Holds `subject` to its manifest, to its own header and trailer records, or to both.
pub fn verify(request: &VerifyManifestRequest, subject: Subject, context: &Context) -> Result<Report> {
    let feed = Feed::new(request.header.as_deref(), request.trailer.as_deref())?;
    let time = request.wait.as_deref().map(wait::time_left).transpose()?.unwrap_or(Duration::ZERO);
    let piped = [&request.data].into_iter().chain(&request.manifest).filter(|location| *location == "-").count();
    read_options(&request.read)?;
    if feed.is_none() && request.manifest.is_none() {
        return Err(Error::new("there is nothing to verify the data against")
            .help("name a manifest, or give --header or --trailer"));
    } else if feed.is_some() && !matches!(subject, Subject::Files) {
        return Err(Error::new("only a file has a header or a trailer record").help("name a manifest in their place"));
    } else if piped > usize::from(request.wait.is_none()) {
        return Err(Error::new("standard input can be read only once").help("name a file in its place"));
    }
    let verifier = Verifier { request, subject, feed, context };
    let mut outcome = wait::until(time, context, |is_last| {
        Ok(verifier.attempt(is_last)?.filter(|outcome| is_last || !outcome.has_failed()))
    })?;
    outcome.report.deadline_missed = request.wait.clone().filter(|_| outcome.has_failed());
    Ok(outcome.finish())
}

struct Verifier<'a> {
    request: &'a VerifyManifestRequest,
    subject: Subject<'a>,
    feed: Option<Feed>,
    context: &'a Context,
}

impl<'a> Verifier<'a> {
    /// Unless it `is_last`, an attempt gives up as soon as it is sure to fail.
    fn attempt(&self, is_last: bool) -> Result<Option<Outcome<'a>>> {
        let (request, context) = (self.request, self.context);
        let manifest = request.manifest.as_deref().map(|location| Manifest::open(location, context)).transpose()?;
        let options = read_options(manifest.iter().flat_map(|manifest| &manifest.read).chain(&request.read))?;
        let mut outcome = Outcome::new(&request.data, request.manifest.as_deref(), context);
        let Some(manifest) = &manifest else { return self.files(None, &options, outcome, is_last) };

        let exported = |options: &ReadOptions| tieout_lake::open(&request.data, options, context);
        let (unit, expected, subject) = match (self.subject, &manifest.rows, &manifest.messages) {
            (Subject::Files, None, None) => return self.files(Some(manifest), &options, outcome, is_last),
            (Subject::Files, Some(rows), _) if self.feed.is_none() => ("rows", rows, Subject::Rows(&exported)),
            (Subject::Rows(_), Some(rows), _) => ("rows", rows, self.subject),
            (Subject::Messages(_), _, Some(messages)) => ("messages", messages, self.subject),
            (_, rows, messages) => {
                let unit = rows.as_ref().map(|_| "rows").or(messages.as_ref().map(|_| "messages")).unwrap_or("files");
                return Err(Error::new(format!("the manifest is one of {unit}, which {} is not", outcome.report.data))
                    .help("tieout diff and tieout totals compare datasets of any kinds"));
            }
        };
        let found = tally::of(subject, &options, context)?.unwrap_or_default();
        outcome.tallied(unit, expected, &found, request.allow_empty);
        Ok(Some(outcome))
    }

    /// The files that are there, without the manifest itself.
    fn listing(&self, manifest: Option<&Manifest>) -> Result<Listing> {
        let (data, context) = (&self.request.data, self.context);
        let names_hidden = |manifest: &Manifest| {
            manifest.hidden || manifest.files.iter().any(|entry| entry.name.split(['/', '\\']).any(is_hidden))
        };
        let list = if manifest.is_some_and(names_hidden) { tieout_lake::list_all } else { tieout_lake::list };
        match list(data, context) {
            // What was waited for and never came is missing, where otherwise the path would be mistyped.
            Err(_) if self.request.wait.is_some() && !data.contains("://") && !Path::new(data).exists() => {
                Ok(Listing::default())
            }
            listing => listing,
        }
    }

    fn files(
        &self,
        manifest: Option<&Manifest>,
        options: &ReadOptions,
        mut outcome: Outcome<'a>,
        is_last: bool,
    ) -> Result<Option<Outcome<'a>>> {
        let (request, context, listing) = (self.request, self.context, self.listing(manifest)?);
        listing.note(context).inspect(|note| outcome.note(note));
        let nothing = Entry::default();
        let pairs: Vec<(&Entry, &File)> = match manifest {
            Some(manifest) => self.pair(manifest, &listing, &mut outcome),
            None if listing.files.is_empty() && request.wait.is_none() => {
                return Err(Error::new(format!("there is no file in {}", outcome.report.data)).help("check the path"));
            }
            None => listing.files.iter().map(|file| (&nothing, file)).collect(),
        };
        if pairs.is_empty() && outcome.report.files.missing == 0 {
            outcome.add(&outcome.report.data.clone(), FileFate::Missing, Vec::new());
        }
        let is_short = |(entry, file): &(&Entry, &File)| entry.bytes.is_some_and(|bytes| bytes != file.size);
        if !is_last && (outcome.has_failed() || pairs.iter().any(is_short)) {
            return Ok(None);
        }

        let orders = pairs.iter().map(|&(entry, file)| Order {
            file,
            checksums: entry.checksums().map(|checksum| checksum.0).collect(),
            records: entry.records.is_some(),
        });
        let found = measure(&orders.collect::<Vec<_>>(), options, context)?;
        let feed = self.feed.as_ref();
        let fed = for_each(&pairs, context, |(_, file), context| {
            let feed = feed.filter(|_| !listing.is_folder || !file.name.split('/').any(is_hidden));
            Ok(feed.map(|feed| feed.check(file, options, context).map_err(|error| error.in_file(file.shown()))))
        })?;
        let mut bodies = None;
        for (((expected, file), found), fed) in pairs.into_iter().zip(found).zip(fed) {
            let mut measures = measures(expected, &found.entry);
            // That an altered file does not read is no surprise. Of any other, tieout cannot tell.
            let is_altered = measures.iter().any(|measure| !measure.agrees && measure.name != "records");
            let (fed, error) = fed.transpose().map_or_else(|error| (None, Some(error)), |fed| (fed, None));
            if let Some(error) = found.unreadable.or(error).filter(|_| !is_altered) {
                return Err(error);
            }
            let fed = fed.unwrap_or_default();
            fed.notes.iter().for_each(|note| outcome.note(note));
            bodies = fed.rows.map(|rows| rows + bodies.unwrap_or(0)).or(bodies);
            measures.extend(fed.measures);
            outcome.count(found.entry.bytes, fed.rows.or(found.entry.records));
            outcome.measured(&file.name, measures);
        }
        outcome.report.empty = bodies == Some(0) && !request.allow_empty && !outcome.has_failed();
        Ok(Some(outcome))
    }

    /// The entries whose files are there. Tells `outcome` of the others, and of the files that have no entry.
    fn pair<'m>(
        &self,
        manifest: &'m Manifest,
        listing: &'m Listing,
        outcome: &mut Outcome,
    ) -> Vec<(&'m Entry, &'m File)> {
        let (request, mut notes) = (self.request, Vec::new());
        let is_manifest =
            |file: &File| request.manifest.as_ref().is_some_and(|own| names::is_at(file, own, self.context));
        let (mut pairs, mut missing, mut extra) = (Vec::new(), Vec::new(), vec![true; listing.files.len()]);
        for (entry, place) in manifest.files.iter().zip(names::pair(manifest, listing, &mut notes)) {
            place.inspect(|&place| extra[place] = false);
            match place.map(|place| &listing.files[place]) {
                Some(file) if is_manifest(file) => {
                    notes.push("the list names itself, which cannot be checked".to_owned())
                }
                Some(file) => pairs.push((entry, file)),
                None => missing.push(entry.name.as_str()),
            }
        }
        let extra = listing.files.iter().zip(extra).filter(|(file, extra)| *extra && !is_manifest(file));
        let (hidden, extra): (Vec<&str>, Vec<&str>) = extra
            .map(|(file, _)| file.name.as_str())
            .partition(|name| !manifest.hidden && listing.is_folder && name.split('/').any(is_hidden));
        let accepts_missing = request.allow_missing && !pairs.is_empty();
        for (names, fate, accepted) in [
            (missing, FileFate::Missing, accepts_missing.then_some("missing file")),
            (extra, FileFate::Extra, request.allow_extra.then_some("extra file")),
            (hidden, FileFate::Extra, Some("hidden file")),
        ] {
            match (accepted, names.first()) {
                (Some(noun), Some(first)) => {
                    notes.push(format!("passed over {}, from {first} on", counted(names.len() as u64, noun)));
                }
                _ => names.iter().for_each(|name| outcome.add(name, fate, Vec::new())),
            }
        }
        notes.iter().for_each(|note| outcome.note(note));
        pairs
    }
}
