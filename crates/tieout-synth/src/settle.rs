//! Making rows pass: the checks judge them, and the cells that are to blame are drawn again.
//!
//! At first as little is drawn again as could help, so that the other columns keep their distributions. A row that goes
//! on failing gets more cells drawn, and in more ways.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use foldhash::HashSet;
use tieout_check::Sieve;
use tieout_cover::chance::{Chance, salted};
use tieout_dataset::Context;
use tieout_files::write::as_text;
use tieout_model::rules::ValueRule;
use tieout_model::{Error, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::draw::{Hold, Pick, Rows};
use crate::plan::{BASE, Duty, FILLED, NULL, Plan, Shape, Unique, WIDE};

/// The rounds after which a failing row is given other ways; more cells; and the cells of the `when` too.
const OTHER_WAYS: u16 = 3;
const MORE_CELLS: u16 = 10;
const ANY_CELLS: u16 = 24;
/// After so many it may be stuck on a cell of a check that it passes.
const AFRESH: u16 = 50;
const MOST_ROUNDS: u16 = 20_000;

/// For each of the plan's uniques, a hash of each key so far. Two keys with one hash only cost another draw.
pub struct Seen(Vec<HashSet<u64>>);

impl Seen {
    pub fn new(plan: &Plan) -> Self {
        Self(vec![HashSet::default(); plan.uniques.len()])
    }
}

/// What rows are to do.
#[derive(Clone, Copy)]
pub struct Aim<'a> {
    /// The duties to heed, by index.
    pub duties: &'a [usize],
    /// The check that they are to fail.
    pub fail: Option<usize>,
    /// How many rounds may go by in which no row passes. A few rows get more.
    pub patience: u64,
    /// Whether to go on with the other rows when one cannot pass.
    pub goes_on: bool,
}

/// Rows after all attempts.
pub struct Settled {
    pub columns: Vec<ArrayRef>,
    /// The rows that do not pass, each with the checks that stood in its way.
    pub stuck: Vec<(usize, Vec<usize>)>,
}

pub struct Maker<'a> {
    pub plan: &'a Plan<'a>,
    pub sieve: &'a Sieve<'a>,
    pub context: &'a Context,
}

impl Maker<'_> {
    /// Rows that keep every rule, or else an error.
    pub fn valid(&self, mut rows: Rows, seen: Option<&mut Seen>) -> Result<Vec<ArrayRef>> {
        let (plan, duties) = (self.plan, Vec::from_iter(0..self.plan.duties.len()));
        self.avoid_blanks(&mut rows)?;
        let Settled { columns, stuck } =
            self.settle(&mut rows, Aim { duties: &duties, fail: None, patience: 200, goes_on: false }, seen)?;
        let Some((_, checks)) = stuck.first() else { return Ok(columns) };
        let names = Vec::from_iter(checks.iter().map(|&check| format!("`{}`", plan.checks[check].name))).join(" and ");
        let help = match plan.uniques.iter().any(|unique| checks.contains(&unique.check)) {
            true => "its values have run out: ask for fewer rows, or give the key more room",
            false => {
                "see that the rules agree, say how to draw the columns under `generate`, or leave a rule out with --skip"
            }
        };
        let line = checks.first().and_then(|&check| plan.checks[check].line);
        Err(plan.file.locate(line, Error::new(format!("no row was found that keeps {names}")).help(help)))
    }

    /// Gives a value to each row that would have none, where a file would show it as blank and readers would skip it.
    fn avoid_blanks(&self, rows: &mut Rows) -> Result<()> {
        let (plan, nulls) = (self.plan, |root: usize| self.plan.nodes[root].ways[usize::from(BASE)].nulls);
        if plan.layout.nests() || plan.roots.len() == 1 || plan.roots.iter().any(|&root| nulls(root) == 0.0) {
            return Ok(());
        }
        let columns = plan.draw(rows, None)?;
        for row in (0..rows.numbers.len()).filter(|&row| columns.iter().all(|column| column.is_null(row))) {
            let is_free = |&&root: &&usize| nulls(root) < 1.0 && rows.get(root, row).hold == Hold::Nothing;
            if let Some(&root) = plan.roots.iter().filter(is_free).min_by(|&&a, &&b| nulls(a).total_cmp(&nulls(b))) {
                rows.set(root, row, Pick::held(FILLED, Hold::Nothing));
            }
        }
        Ok(())
    }

    pub fn settle(&self, rows: &mut Rows, aim: Aim, mut seen: Option<&mut Seen>) -> Result<Settled> {
        let (plan, salt) = (self.plan, salted(self.plan.seed, "again"));
        let first = plan.draw(rows, None)?;
        let (mut pending, mut stuck) = (Vec::from_iter(0..rows.numbers.len()), Vec::new());
        let (mut idle, mut blamed) = (0, Vec::new());
        for round in 1.. {
            self.context.check()?;
            let view = if round == 1 { rows.clone() } else { rows.only(&pending) };
            let columns = if round == 1 { first.clone() } else { plan.draw(&view, None)? };
            let faults = self.faults(&view, &columns, aim)?;
            let mut failing = faults.iter().fold(BooleanBuffer::new_unset(pending.len()), |all, fault| &all | &fault.1);
            let repeats = seen.as_deref_mut().map(|seen| self.repeats(&columns, &failing, aim, seen)).transpose()?;
            if let Some(repeats) = &repeats {
                failing = &failing | &BooleanBuffer::collect_bool(pending.len(), |at| repeats[at].is_some());
            }
            if round == 1 && failing.count_set_bits() == 0 {
                return Ok(Settled { columns: first, stuck });
            }
            idle = if failing.count_set_bits() < pending.len() { 0 } else { idle + 1 };
            let is_over =
                round == MOST_ROUNDS || (idle >= aim.patience && (aim.goes_on || idle * pending.len() as u64 >= 5000));
            let mut still = Vec::new();
            for at in failing.set_indices() {
                let (row, repeated) = (pending[at], repeats.as_ref().and_then(|repeats| repeats[at]));
                let own = faults.iter().filter(|fault| fault.1.value(at)).map(|fault| fault.0);
                let checks = own.clone().map(|duty| duty.check).chain(repeated.map(|unique| unique.check));
                let chance = Chance::at(salt.wrapping_add(round.into()), rows.numbers[row]);
                let mut mender = Mender { plan, rows, row, round, chance };
                let is_mendable = own.clone().all(|duty| mender.mend(duty, aim.fail == Some(duty.check)))
                    && repeated.is_none_or(|unique| mender.vary(unique));
                if round.is_multiple_of(AFRESH) {
                    mender.start_afresh();
                }
                if still.is_empty() && !aim.goes_on {
                    blamed.truncate(if idle == 0 { 0 } else { 4 });
                    checks.clone().for_each(|check| blamed.extend((!blamed.contains(&check)).then_some(check)));
                }
                match is_mendable && !is_over {
                    true => still.push(row),
                    false => {
                        stuck.push((row, if is_mendable && !aim.goes_on { blamed.clone() } else { checks.collect() }))
                    }
                }
            }
            pending = still;
            if pending.is_empty() || (!stuck.is_empty() && !aim.goes_on) {
                break;
            }
        }
        Ok(Settled { columns: if stuck.is_empty() { plan.draw(rows, Some(&first))? } else { first }, stuck })
    }

    /// Each duty that some of the rows do not meet, with those rows.
    fn faults(&self, rows: &Rows, columns: &[ArrayRef], aim: Aim) -> Result<Vec<(&Duty, BooleanBuffer)>> {
        let is_sure = |duty: &&Duty| duty.is_trusted && duty.subject.is_some_and(|node| !rows.is_picked(node));
        let duties: Vec<&Duty> =
            aim.duties.iter().map(|&at| &self.plan.duties[at]).filter(|duty| !is_sure(duty)).collect();
        let sifted = self.sieve.sift(columns, &Vec::from_iter(duties.iter().map(|duty| duty.check)))?;
        let fault = |(duty, mut failing): (&'_ Duty, BooleanBuffer)| {
            if duty.is_forced {
                let strays =
                    |row| duty.cures.iter().any(|cure| ![cure.way, NULL].contains(&rows.get(cure.node, row).way));
                failing = &failing & &BooleanBuffer::collect_bool(failing.len(), strays);
            }
            if aim.fail == Some(duty.check) { !&failing } else { failing }
        };
        let faults = duties.iter().zip(sifted).map(|(&duty, failing)| (duty, fault((duty, failing))));
        Ok(faults.filter(|fault| fault.1.count_set_bits() > 0).collect())
    }

    /// For each row that is not `failing`, a key that it repeats. The keys of the others are then seen.
    fn repeats(
        &self,
        columns: &[ArrayRef],
        failing: &BooleanBuffer,
        aim: Aim,
        seen: &mut Seen,
    ) -> Result<Vec<Option<&Unique>>> {
        let uniques = &self.plan.uniques;
        let chosen = self.sieve.sift(columns, &Vec::from_iter(uniques.iter().map(|unique| unique.check)))?;
        let keys: Vec<_> = uniques.iter().map(|unique| self.keys(unique, columns)).collect();
        let mut repeats = vec![None; failing.len()];
        for row in (!failing).set_indices() {
            let heeded = (0..uniques.len()).filter(|&at| chosen[at].value(row) && aim.fail != Some(uniques[at].check));
            let own = heeded.flat_map(|at| {
                keys[at].1[keys[at].0[row]..keys[at].0[row + 1]].iter().flatten().map(move |&key| (at, key))
            });
            if let Some(taken) = own.clone().position(|(at, key)| !seen.0[at].insert(key)) {
                own.clone().take(taken).for_each(|(at, key)| _ = seen.0[at].remove(&key));
                repeats[row] = own.clone().nth(taken).map(|(at, _)| &uniques[at]);
            }
        }
        Ok(repeats)
    }

    /// Where the keys of each row start, and a hash of each key that has no NULL.
    fn keys(&self, unique: &Unique, columns: &[ArrayRef]) -> (Vec<usize>, Vec<Option<u64>>) {
        let (mut starts, mut hashes) = (Vec::new(), Vec::new());
        for &node in &unique.nodes {
            let (cells, own) = self.cells(node, columns);
            if starts.is_empty() {
                (starts, hashes) = (own, vec![Some(0); cells.len()]);
            }
            for (hash, text) in hashes.iter_mut().zip(&as_text(&cells, &self.plan.field(node))) {
                *hash = hash.zip(text).map(|(hash, text)| xxh3_64_with_seed(text.as_bytes(), hash));
            }
        }
        (starts, hashes)
    }

    /// The cells of a node, and where those of each row start.
    pub fn cells(&self, node: usize, columns: &[ArrayRef]) -> (ArrayRef, Vec<usize>) {
        let place = |nodes: &[usize]| nodes.iter().position(|&other| other == node).unwrap_or_default();
        let Some(parent) = self.plan.nodes[node].parent else {
            return (columns[place(&self.plan.roots)].clone(), (0..=columns[0].len()).collect());
        };
        let (outer, starts) = self.cells(parent, columns);
        match outer.as_list_opt::<i32>() {
            Some(lists) => (lists.values().clone(), starts.iter().map(|&at| lists.offsets()[at] as usize).collect()),
            None => (outer.as_struct().column(place(&self.plan.nodes[parent].children)).clone(), starts),
        }
    }
}

/// Changes the picks of one row that fails.
struct Mender<'a> {
    plan: &'a Plan<'a>,
    rows: &'a mut Rows,
    row: usize,
    round: u16,
    chance: Chance,
}

impl Mender<'_> {
    fn can_change(&self, node: usize) -> bool {
        !self.plan.nodes[node].is_fixed && self.rows.get(node, self.row).hold != Hold::All
    }

    /// Draws a node again, with those that are tied to it, in this `way` unless its own is held.
    fn draw(&mut self, node: usize, way: u16) {
        let (plan, tied) = (self.plan, &self.plan.nodes[node].tied);
        for &other in tied.iter().filter(|&&other| other != node).chain([&node]) {
            let pick = self.rows.get(other, self.row);
            let way = if pick.hold == Hold::Nothing && (other == node || way <= WIDE) { way } else { pick.way };
            if self.can_change(other) {
                self.rows.set(other, self.row, Pick { way, attempt: self.round, ..pick });
            }
        }
        for above in plan
            .ancestors(node)
            .take_while(|&above| plan.nodes[above].shape == Shape::Object && ![BASE, NULL].contains(&way))
        {
            if self.rows.get(above, self.row).hold == Hold::Nothing {
                self.rows.set(above, self.row, Pick::held(FILLED, Hold::Nothing));
            }
        }
    }

    /// Draws a node again: at first as it was, and then in any way that could help.
    fn vary_for(&mut self, node: usize, minds_nulls: bool) {
        let (own, present) = (&self.plan.nodes[node], self.rows.get(node, self.row).way);
        let may_lack = !own.rules.contains(&ValueRule::Required);
        let way = match self.chance.below(if self.round > OTHER_WAYS { 6 } else { 1 }) {
            1 | 2 if minds_nulls && may_lack => *self.chance.pick(&[NULL, FILLED]),
            3 | 4 if !own.spares.is_empty() && self.round > MORE_CELLS => *self.chance.pick(&own.spares),
            5 if self.round > ANY_CELLS => WIDE,
            0 => present,
            _ => BASE,
        };
        self.draw(node, way);
    }

    /// Draws some of `nodes` again, one at least.
    fn vary_some(&mut self, nodes: &[usize], minds_nulls: bool) {
        let sure = *self.chance.pick(nodes);
        for &node in nodes {
            if node == sure || self.chance.below(2) == 0 {
                self.vary_for(node, minds_nulls);
            }
        }
    }

    /// Tries to turn the outcome of a duty: to a pass or, with `to_fail`, the other way. False if nothing can change.
    fn mend(&mut self, duty: &Duty, to_fail: bool) -> bool {
        let open = |nodes: &[usize]| Vec::from_iter(nodes.iter().copied().filter(|&node| self.can_change(node)));
        let (suspects, choosers) = (open(&duty.suspects), open(&duty.choosers));
        let is_loose = |node: usize| self.can_change(node) && self.rows.get(node, self.row).hold == Hold::Nothing;
        if to_fail {
            let freed = Vec::from_iter(
                duty.worked.iter().copied().filter(|&node| duty.subject.is_none() && is_loose(node)).take(1),
            );
            freed.iter().for_each(|&node| self.draw(node, WIDE));
            let all = [suspects, choosers].concat();
            if !all.is_empty() {
                self.vary_some(&all, duty.minds_nulls);
            }
            return !all.is_empty() || !freed.is_empty();
        }
        let is_curable = !duty.cures.is_empty() && duty.cures.iter().all(|cure| is_loose(cure.node));
        let is_late = self.round > ANY_CELLS && self.chance.below(4) == 0;
        let own = Vec::from_iter(suspects.iter().copied().filter(|node| !choosers.contains(node)));
        match suspects.last() {
            _ if is_curable && !is_late => duty.cures.iter().for_each(|cure| self.draw(cure.node, cure.way)),
            Some(&last) if self.round <= MORE_CELLS && self.rows.get(last, self.row).hold == Hold::Nothing => {
                self.vary_for(last, duty.minds_nulls)
            }
            Some(_) if !own.is_empty() && !is_late => self.vary_some(&own, duty.minds_nulls),
            None if choosers.is_empty() => return false,
            _ => self.vary_some(&[suspects, choosers].concat(), duty.minds_nulls),
        }
        true
    }

    /// Draws again every cell that a check holds against another.
    fn start_afresh(&mut self) {
        let linking = self.plan.duties.iter().filter(|duty| duty.suspects.len() + duty.choosers.len() > 1);
        linking.flat_map(|duty| duty.suspects.iter().chain(&duty.choosers)).for_each(|&node| self.draw(node, BASE));
    }

    /// Gives the row another key. False if it cannot have one.
    fn vary(&mut self, unique: &Unique) -> bool {
        let open =
            Vec::from_iter(self.plan.drawn(unique.nodes.clone()).into_iter().filter(|&node| self.can_change(node)));
        let first = if self.round <= OTHER_WAYS { open.len().saturating_sub(1) } else { 0 };
        for &node in &open[first..] {
            let present = self.rows.get(node, self.row).way;
            self.draw(node, if self.round > MORE_CELLS && present <= FILLED { WIDE } else { present });
        }
        !open.is_empty()
    }
}
