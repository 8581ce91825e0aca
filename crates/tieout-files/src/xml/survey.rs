//! The pass over a whole document that checks it, and finds its columns and where its rows stand.
//!
//! Threads survey pieces of it side by side. Each guesses that the first row's tag, where it next occurs, starts a row
//! in the first row's scope. The guess counts only if the piece before ends just there and in just that scope.

use std::ops::Range;
use std::sync::Arc;

use tieout_base::{Error, Result};
use tieout_dataset::Context;

use super::Document;
use super::tree::{DOCUMENT, Tree};
use super::walk::{Name, Scope, Visitor, Walk, hash};
use crate::csv::block_size;
use crate::encoding::undecodable;
use crate::{MAX_RECORD, record_too_long};

/// About how many cells a batch may have, counting those that its rows lack.
pub const MAX_CELLS: u64 = 4 << 20;

/// Some rows that follow each other, from the start of the first to the end of the last.
pub struct Stretch {
    pub bytes: Range<u64>,
    pub rows: Range<u64>,
    pub line: u64,
    pub scope: Arc<Scope>,
}

/// What a document, or a piece of it, holds.
pub struct Survey {
    /// It starts with the path to the rows.
    pub tree: Tree,
    /// The node of the rows.
    pub row: Option<usize>,
    pub stretches: Vec<Stretch>,
    /// How many values stand outside the rows, and the sum of their hashes.
    pub outside: (u64, u64),
    /// The start of the first row that is too long.
    pub too_long: Option<u64>,
}

/// A place between two parts of the document.
#[derive(Clone)]
struct Cursor {
    offset: u64,
    line: u64,
    scope: Scope,
}

impl Survey {
    /// An empty survey for the rows at the end of `path`, which may be empty.
    fn new(path: &Tree) -> Self {
        let row = Some(path.nodes.len() - 1).filter(|&row| row != DOCUMENT);
        Self { tree: path.clone(), row, stretches: Vec::new(), outside: (0, 0), too_long: None }
    }

    pub fn rows(&self) -> u64 {
        self.stretches.last().map_or(0, |last| last.rows.end)
    }

    /// Adds the piece that follows, whose lines are counted from `line` on.
    fn merge(&mut self, piece: Survey, line: u64) -> Result<()> {
        let rows = self.rows();
        self.stretches.extend(piece.stretches.into_iter().map(|stretch| Stretch {
            rows: rows + stretch.rows.start..rows + stretch.rows.end,
            line: line + stretch.line,
            ..stretch
        }));
        self.outside = (self.outside.0 + piece.outside.0, self.outside.1.wrapping_add(piece.outside.1));
        self.too_long = self.too_long.or(piece.too_long);
        self.tree.merge(&piece.tree)
    }
}

impl Document {
    /// The paths in the start of the document, as far as it is sound.
    pub fn glance(&self) -> Result<Tree> {
        let head = self.source.read(self.start..self.source.len().min(self.start + (64 << 10)))?;
        let mut surveyor = Surveyor::new(&Tree::default(), 0);
        let text = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        // The survey finds any fault again, and knows its line.
        let _ = Walk::new(text.as_bytes(), false, &self.doctype).go(&mut Scope::default(), &mut surveyor);
        Ok(surveyor.found.tree)
    }

    /// Surveys the whole document, taking the elements at the end of `path` for its rows.
    pub fn survey(&self, path: &Tree, context: &Context) -> Result<Survey> {
        let (length, size) = (self.source.len(), block_size(context) * 8);
        let start = Cursor { offset: self.start, line: self.first_line, scope: Scope::default() };
        let (mut all, mut cursor) = self.survey_piece(path, start, 0..u64::MAX, context)?;
        let first = cursor.clone();
        let tag = self.source.read(first.offset..length.min(first.offset + 256))?;
        let name = tag.split(|byte| byte.is_ascii_whitespace() || b"/>".contains(byte)).next().unwrap_or_default();
        while cursor.offset < length {
            let from = cursor.offset;
            let pieces = ((length - from).div_ceil(size) as usize).min(context.threads * 16);
            let bytes = |piece: usize| from + piece as u64 * size..from + (piece as u64 + 1) * size;
            let guess = |guesses: &mut Vec<_>, piece| {
                guesses.push((piece, self.guess_piece(path, name, &first.scope, bytes(piece), context)));
                Ok(())
            };
            let mut guesses: Vec<_> = context.each(pieces, Vec::new, guess)?.into_iter().flatten().collect();
            guesses.sort_by_key(|guess| guess.0);
            for (piece, guess) in guesses {
                let (end, line) = (bytes(piece).end, cursor.line);
                match guess {
                    _ if cursor.offset >= end.min(length) => {}
                    Some((offset, found, after)) if offset == cursor.offset && cursor.scope == first.scope => {
                        all.merge(found, line)?;
                        cursor = Cursor { line: line + after.line, ..after };
                    }
                    _ => {
                        let (found, after) = self.survey_piece(path, cursor, end..u64::MAX, context)?;
                        all.merge(found, 0)?;
                        cursor = after;
                    }
                }
            }
        }
        Ok(all)
    }

    /// The survey from the first `tag` in `bytes` on, with that tag's offset, supposing that it starts a row in `scope`.
    fn guess_piece(
        &self,
        path: &Tree,
        tag: &[u8],
        scope: &Scope,
        bytes: Range<u64>,
        context: &Context,
    ) -> Option<(u64, Survey, Cursor)> {
        let size = bytes.end - bytes.start;
        let search = |length: u64| {
            let text = self.source.read(bytes.start..self.source.len().min(bytes.start + length)).ok()?;
            let ends = |byte: &u8| byte.is_ascii_whitespace() || b"/>".contains(byte);
            let found = memchr::memmem::find_iter(&text, tag).find(|at| text.get(at + tag.len()).is_some_and(ends));
            found.map(|found| bytes.start + found as u64)
        };
        let offset = search(size.min(8 << 10)).or_else(|| search(size))?;
        let start = Cursor { offset, line: 0, scope: scope.clone() };
        let (found, after) = self.survey_piece(path, start, bytes.end..bytes.end + size, context).ok()?;
        Some((offset, found, after))
    }

    /// Surveys from `cursor`, which is the document's start or a row's, to the first row that starts in `ends` or to
    /// the document's end. It is an error to pass `ends` before that.
    fn survey_piece(
        &self,
        path: &Tree,
        mut cursor: Cursor,
        ends: Range<u64>,
        context: &Context,
    ) -> Result<(Survey, Cursor)> {
        let (length, mut size) = (self.source.len(), block_size(context));
        let spacing = (length >> 17).max(size.min(4096));
        let mut surveyor = Surveyor::new(path, cursor.scope.depth());
        loop {
            context.check()?;
            let (base, whole) = (cursor.offset, cursor.offset + size >= length);
            let bytes = self.source.read(base..length.min(base + size))?;
            let flaw = simdutf8::compat::from_utf8(&bytes).err();
            let text = &bytes[..flaw.map_or(bytes.len(), |flaw| flaw.valid_up_to())];
            let lines_in = |bytes: Range<usize>| memchr::memchr_iter(b'\n', &text[bytes]).count() as u64;
            let mut walk = Walk::new(text, whole && flaw.is_none(), &self.doctype);
            surveyor.base = base;
            loop {
                let (from, paused) = (walk.at, walk.go(&mut cursor.scope, &mut surveyor));
                (cursor.offset, cursor.line) = (base + walk.at as u64, cursor.line + lines_in(from..walk.at));
                if !paused.map_err(|error| error.at_line(cursor.line))? {
                    break;
                }
                if cursor.offset >= ends.start {
                    return Ok((surveyor.found, cursor));
                }
                surveyor.begin_stretch(&cursor, ends.start.min(cursor.offset + spacing));
            }
            if flaw.is_some_and(|flaw| whole || flaw.error_len().is_some()) {
                return Err(undecodable("UTF-8", cursor.line + lines_in(walk.at..text.len())));
            }
            match cursor.scope.innermost().map(String::from_utf8_lossy) {
                None if cursor.offset == length => return Ok((surveyor.found, cursor)),
                open if whole => {
                    let open = open.map_or("a tag".to_owned(), |open| format!("<{open}>"));
                    return Err(Error::new(format!("the document ends inside {open}"))
                        .at_line(cursor.line)
                        .help("it was probably cut off; copy or export it again"));
                }
                _ if (walk.at == 0 && size > MAX_RECORD) || base + size > ends.end => {
                    return Err(record_too_long(cursor.line).help("look for a comment or CDATA that is never closed"));
                }
                _ if walk.at == 0 => size = (size * 4).min(MAX_RECORD + 1),
                _ => size = block_size(context),
            }
        }
    }
}

/// An open element.
struct Frame {
    node: usize,
    /// The place of the child that is expected next.
    next: usize,
}

struct Surveyor {
    found: Survey,
    frames: Vec<Frame>,
    /// The start of the row that is open.
    row_start: Option<u64>,
    /// The offset of the text that is walked.
    base: u64,
    /// A row that starts here or later belongs to the next stretch.
    stretch_end: u64,
}

impl Surveyor {
    /// A surveyor inside the first `depth` elements of `path`.
    fn new(path: &Tree, depth: usize) -> Self {
        let frames = (0..=depth).map(|node| Frame { node, next: 0 }).collect();
        Self { found: Survey::new(path), frames, row_start: None, base: 0, stretch_end: 0 }
    }

    fn begin_stretch(&mut self, cursor: &Cursor, end: u64) {
        let known = self.found.stretches.last().map(|last| &last.scope).filter(|scope| ***scope == cursor.scope);
        let (scope, rows) = (known.cloned().unwrap_or_else(|| Arc::new(cursor.scope.clone())), self.found.rows());
        let bytes = cursor.offset..cursor.offset;
        self.found.stretches.push(Stretch { bytes, rows: rows..rows, line: cursor.line, scope });
        self.stretch_end = end;
    }

    #[inline(always)]
    fn find(&mut self, name: Name) -> (usize, Option<usize>) {
        let frame = self.frames.last_mut().expect("the document is never closed");
        (frame.node, self.found.tree.find(frame.node, &mut frame.next, name))
    }

    #[inline(always)]
    fn note_value(&mut self, node: usize, value: &[u8]) {
        let node = &mut self.found.tree.nodes[node];
        if (!node.filled || self.row_start.is_none()) && !value.trim_ascii_start().is_empty() {
            node.filled = true;
            if self.row_start.is_none() {
                let (count, sum) = self.found.outside;
                self.found.outside = (count + 1, sum.wrapping_add(hash((node.path, value.trim_ascii()))));
            }
        }
    }
}

impl Visitor for Surveyor {
    fn is_at_row(&self) -> bool {
        self.frames.last().map(|frame| frame.node) == self.found.row
    }

    #[inline(always)]
    fn open(&mut self, name: Name, tag: Range<usize>) -> Result<bool> {
        let (parent, child) = self.find(name);
        if child.is_some() && child == self.found.row {
            let (start, nodes) = (self.base + tag.start as u64, self.found.tree.nodes.len() as u64);
            match self.found.stretches.last_mut() {
                Some(Stretch { rows, .. })
                    if start < self.stretch_end && (rows.end - rows.start) * nodes < MAX_CELLS =>
                {
                    rows.end += 1;
                }
                _ => return Ok(false),
            }
            self.row_start = Some(start);
        }
        self.frames.push(Frame { node: self.found.tree.count(parent, child, name)?, next: 0 });
        Ok(true)
    }

    #[inline(always)]
    fn attribute(&mut self, name: Name, value: &[u8]) -> Result<()> {
        let (parent, child) = self.find(name);
        let node = self.found.tree.count(parent, child, name)?;
        self.note_value(node, value);
        match &self.found.tree.nodes[node] {
            node if node.repeats => Err(Error::new(format!("an element has the attribute `{}` twice", node.local))
                .help("correct the XML or export it again")),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn text(&mut self, text: &[u8]) -> Result<()> {
        self.note_value(self.frames[self.frames.len() - 1].node, text);
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self, _: &[u8], tag: Range<usize>) -> Result<()> {
        if self.frames.pop().map(|frame| frame.node) == self.found.row
            && let (Some(start), Some(stretch)) = (self.row_start.take(), self.found.stretches.last_mut())
        {
            stretch.bytes.end = self.base + tag.end as u64;
            self.found.too_long = self.found.too_long.or((stretch.bytes.end - start > MAX_RECORD).then_some(start));
        }
        Ok(())
    }
}
