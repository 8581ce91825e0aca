//! Completing a row under the constraints, with a SAT solver.

use batsat::{Callbacks, Lit, SolverInterface, SolverOpts, lbool};
use tieout_base::{Error, Result};

use crate::space::{Formula, Level, OPEN, Space};

/// The restarts that one question may take. Each follows a hundred dead ends or more.
const MOST_RESTARTS: u32 = 250;

/// Stops the solver after a count of steps, since a clock would make the result depend on the machine.
#[derive(Default)]
struct Patience(u32);

impl Callbacks for Patience {
    fn on_start(&mut self) {
        self.0 = 0;
    }

    fn on_restart(&mut self) {
        self.0 += 1;
    }

    fn stop(&self) -> bool {
        self.0 > MOST_RESTARTS
    }
}

/// Says whether a partial row can be completed.
pub struct Solver<'a> {
    space: &'a Space,
    sat: batsat::Solver<Patience>,
    /// For each factor that is constrained, a literal for each level.
    levels: Vec<Vec<Lit>>,
    /// About how many steps it has taken.
    pub(crate) work: u64,
}

impl<'a> Solver<'a> {
    /// A solver for the constraints of `space`.
    pub fn new(space: &'a Space) -> Self {
        let sat = batsat::Solver::new(SolverOpts::default(), Patience::default());
        let mut solver = Self { space, sat, levels: Vec::new(), work: 0 };
        for (factor, &size) in space.sizes.iter().enumerate() {
            let levels = if space.is_constrained(factor) { solver.one_of(size) } else { Vec::new() };
            solver.levels.push(levels);
        }
        for constraint in space.constraints() {
            let mut clause = solver.reasons(constraint);
            solver.sat.add_clause_reuse(&mut clause);
        }
        solver
    }

    fn fresh(&mut self) -> Lit {
        Lit::new(self.sat.new_var_default(), true)
    }

    /// So many literals, of which just one is true.
    fn one_of(&mut self, size: usize) -> Vec<Lit> {
        let levels: Vec<Lit> = (0..size).map(|_| self.fresh()).collect();
        self.sat.add_clause_reuse(&mut levels.clone());
        let mut earlier = levels[0];
        for &level in &levels[1..] {
            let so_far = self.fresh();
            for mut clause in [vec![!earlier, !level], vec![!earlier, so_far], vec![!level, so_far]] {
                self.sat.add_clause_reuse(&mut clause);
            }
            earlier = so_far;
        }
        levels
    }

    /// Literals of which one can be true just when `formula` holds.
    fn reasons(&mut self, formula: &Formula) -> Vec<Lit> {
        match formula {
            Formula::Among(factor, marks) => {
                self.levels[*factor].iter().zip(marks).filter(|level| *level.1).map(|level| *level.0).collect()
            }
            Formula::Any(parts) => parts.iter().flat_map(|part| self.reasons(part)).collect(),
            Formula::All(parts) => {
                let all = self.fresh();
                for part in parts {
                    let mut clause = self.reasons(part);
                    clause.push(!all);
                    self.sat.add_clause_reuse(&mut clause);
                }
                vec![all]
            }
        }
    }

    /// An allowed row that agrees with `row` wherever that is not open, if there is one.
    pub fn complete(&mut self, row: &[Level]) -> Result<Option<Vec<Level>>> {
        let set = self.levels.iter().zip(row).filter_map(|(levels, &level)| levels.get(usize::from(level)));
        self.work += 200 + 30 * u64::from(self.sat.num_vars());
        let answer = self.sat.solve_limited(&set.copied().collect::<Vec<_>>());
        if answer == lbool::UNDEF {
            return Err(Error::new("the constraints are too hard to solve").help("split the model, or loosen them"));
        }
        let level = |(levels, &given): (&Vec<Lit>, &Level)| match given {
            OPEN => levels.iter().position(|&level| self.sat.value_lit(level) == lbool::TRUE).unwrap_or(0) as Level,
            given => given,
        };
        Ok((answer == lbool::TRUE).then(|| self.levels.iter().zip(row).map(level).collect()))
    }

    /// Gives `factor` this `level` in `row`, unless no allowed row would then agree with it. `witness` is one that does
    /// agree, before and after.
    pub fn try_set(
        &mut self,
        row: &mut [Level],
        witness: &mut Vec<Level>,
        factor: usize,
        level: Level,
    ) -> Result<bool> {
        let before = std::mem::replace(&mut witness[factor], level);
        row[factor] = level;
        self.work += self.space.cost_at(factor);
        if before == level || self.space.allows_at(witness, factor) {
            return Ok(true);
        }
        let found = self.complete(row)?;
        let is_set = found.is_some();
        match found {
            Some(found) => *witness = found,
            None => (row[factor], witness[factor]) = (OPEN, before),
        }
        Ok(is_set)
    }

    /// An allowed row that has the cells of `fixed`, and then those of `like` that fit, taken in this `order`.
    pub fn nearest(&mut self, fixed: &[Level], like: &[Level], order: &[usize]) -> Result<Option<Vec<Level>>> {
        let merged: Vec<Level> =
            fixed.iter().zip(like).map(|(&own, &like)| if own == OPEN { like } else { own }).collect();
        if self.space.allows(&merged) {
            return Ok(Some(merged));
        }
        let (mut row, Some(mut witness)) = (fixed.to_vec(), self.complete(fixed)?) else { return Ok(None) };
        for &factor in order.iter().filter(|&&factor| fixed[factor] == OPEN) {
            self.try_set(&mut row, &mut witness, factor, like[factor])?;
        }
        Ok(Some(witness))
    }
}
