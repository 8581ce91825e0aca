//! Sub-models: groups of factors that are first covered by themselves. Each row of a group then is one level of one
//! factor, so that few different settings of the group appear.

use tieout_base::{Error, Result};

use crate::chance::Weighted;
use crate::{Array, Effort, Formula, Level, OPEN, Solver, Space, cover};

/// Factors that are covered at a strength of their own.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Group {
    /// Its factors, each once.
    pub factors: Vec<usize>,
    /// By default, that of the whole array.
    pub strength: Option<usize>,
}

/// Factors with the settings that they may have together.
struct Bundle {
    factors: Vec<usize>,
    settings: Vec<Vec<Level>>,
}

impl Bundle {
    /// Adds the setting that `row` has, unless it is there.
    fn admit(&mut self, row: &[Level]) {
        let setting: Vec<Level> = self.factors.iter().map(|&factor| row[factor]).collect();
        if !self.settings.contains(&setting) {
            self.settings.push(setting);
        }
    }

    /// For each setting, whether `test` takes its level of `factor`; `None` if the bundle lacks the factor.
    fn marks(&self, factor: usize, test: impl Fn(usize) -> bool) -> Option<Vec<bool>> {
        let at = self.factors.iter().position(|&own| own == factor)?;
        Some(self.settings.iter().map(|setting| test(setting[at].into())).collect())
    }
}

/// As [`cover`], where each of `groups` counts as one factor.
pub fn cover_groups(space: &Space, groups: &[Group], weights: &[Option<Weighted>], effort: Effort) -> Result<Array> {
    if groups.is_empty() {
        return cover(space, weights, effort);
    }
    let mut solver = Solver::new(space);
    if solver.complete(&vec![OPEN; space.sizes.len()])?.is_none() {
        return Ok(Array::default());
    }
    let mut bundles = Vec::new();
    for group in groups {
        let strength = group.strength.unwrap_or(effort.strength);
        let effort = Effort { strength, shared_by: effort.shared_by * groups.len(), ..effort };
        let settings = cover(&projection(space, &group.factors, &mut solver)?, &[], effort)?.rows;
        bundles.push(Bundle { factors: group.factors.clone(), settings });
    }
    let mut own_weights = vec![None; groups.len()];
    for factor in (0..space.sizes.len()).filter(|factor| !groups.iter().any(|group| group.factors.contains(factor))) {
        let settings = (0..space.sizes[factor]).map(|level| vec![level as Level]).collect();
        bundles.push(Bundle { factors: vec![factor], settings });
        own_weights.push(weights.get(factor).cloned().flatten());
    }
    widen(&mut bundles, space, &mut solver, effort)?;

    let mut array = cover(&bundled(space, &bundles)?, &own_weights, effort)?;
    for row in &mut array.rows {
        let settings = bundles.iter().zip(std::mem::replace(row, vec![0; space.sizes.len()]));
        for (bundle, setting) in settings {
            let cells = bundle.factors.iter().zip(&bundle.settings[usize::from(setting)]);
            cells.for_each(|(&factor, &level)| row[factor] = level);
        }
    }
    Ok(array)
}

/// The settings of `factors` that some allowed row has.
fn projection(space: &Space, factors: &[usize], solver: &mut Solver) -> Result<Space> {
    const MOST_SETTINGS: usize = 200_000;
    let mut projection = Space::new(factors.iter().map(|&factor| space.sizes[factor]).collect());
    let bound = (0..factors.len()).filter(|&at| space.is_constrained(factors[at]));
    let bound: Vec<(usize, usize)> = bound.map(|at| (at, projection.sizes[at])).collect();
    let count =
        bound.iter().try_fold(1usize, |count, factor| Some(count * factor.1).filter(|&all| all <= MOST_SETTINGS));
    let count = count.ok_or_else(|| {
        Error::new("the constrained parameters of a sub-model have over 200,000 settings").help("split the sub-model")
    })?;
    let (mut row, mut table) = (vec![OPEN; space.sizes.len()], Vec::new());
    for mut rest in 0..count {
        for &(at, size) in bound.iter().rev() {
            (row[factors[at]], rest) = ((rest % size) as Level, rest / size);
        }
        table.push(solver.complete(&row)?.is_some());
    }
    projection.require(Formula::of_table(&bound, &table));
    Ok(projection)
}

/// That `factor` has one of some `levels`, said of the first bundle that has it.
fn among(bundles: &[Bundle], factor: usize, levels: &[bool]) -> Formula {
    let said = |(index, bundle): (usize, &Bundle)| Some(Formula::Among(index, bundle.marks(factor, |at| levels[at])?));
    bundles.iter().enumerate().find_map(said).unwrap_or(Formula::Any(Vec::new()))
}

/// The space whose factors are the bundles.
fn bundled(space: &Space, bundles: &[Bundle]) -> Result<Space> {
    if bundles.iter().any(|bundle| bundle.settings.len() >= OPEN.into()) {
        return Err(Error::new("a sub-model has over 65,000 rows").help("lower its strength, or split it"));
    }
    let mut bundled = Space::new(bundles.iter().map(|bundle| bundle.settings.len()).collect());
    for constraint in space.constraints() {
        bundled.require(constraint.replaced(&|factor, levels| among(bundles, factor, levels)));
    }
    // Bundles that share a factor agree on it.
    for (index, bundle) in bundles.iter().enumerate() {
        let is_shared = |factor: &&usize| bundles[..index].iter().any(|earlier| earlier.factors.contains(factor));
        for &factor in bundle.factors.iter().filter(is_shared) {
            for level in 0..space.sizes[factor] {
                let levels: Vec<bool> = (0..space.sizes[factor]).map(|other| other == level).collect();
                let own = Formula::Among(index, bundle.marks(factor, |own| own == level).unwrap_or_default());
                bundled.require(among(bundles, factor, &levels).implies(own));
            }
        }
    }
    Ok(bundled)
}

/// Constraints may leave a setting with no partner among those of another bundle, or a pair of levels with no row. Adds
/// settings until each of those that the model allows can be had.
fn widen(bundles: &mut [Bundle], space: &Space, solver: &mut Solver, effort: Effort) -> Result<()> {
    let settings = bundles.iter().flat_map(|bundle| {
        bundle.settings.iter().map(|setting| bundle.factors.iter().copied().zip(setting.iter().copied()).collect())
    });
    let mut wants: Vec<Vec<(usize, Level)>> = settings.collect();
    let bound = (0..space.sizes.len()).filter(|&factor| effort.strength > 1 && space.is_constrained(factor));
    let cells: Vec<_> =
        bound.flat_map(|factor| (0..space.sizes[factor]).map(move |at| (factor, at as Level))).collect();
    for (index, &a) in cells.iter().enumerate() {
        let together =
            |b: usize| bundles.iter().any(|bundle| bundle.factors.contains(&a.0) && bundle.factors.contains(&b));
        wants.extend(cells[..index].iter().filter(|b| !together(b.0)).map(|&b| vec![a, b]));
    }

    let mut wants = wants.into_iter();
    loop {
        // The factors stand again after the bundles, so that a want is a row of this space.
        let (narrow, first) = (bundled(space, bundles)?, bundles.len());
        let mut both = Space::new([&narrow.sizes[..], &space.sizes].concat());
        narrow.constraints().iter().for_each(|constraint| both.require(constraint.clone()));
        for (factor, &size) in space.sizes.iter().enumerate() {
            for level in 0..size {
                let levels: Vec<bool> = (0..size).map(|other| other == level).collect();
                both.require(Formula::is(first + factor, size, level).implies(among(bundles, factor, &levels)));
            }
        }
        let mut narrowed = Solver::new(&both);
        let lacking = loop {
            effort.context.check()?;
            let (Some(want), mut row) = (wants.next(), vec![OPEN; both.sizes.len()]) else { return Ok(()) };
            want.into_iter().for_each(|(factor, level)| row[first + factor] = level);
            if narrowed.complete(&row)?.is_none() && solver.complete(&row[first..])?.is_some() {
                break row.split_off(first);
            }
        };
        let row = with_known_settings(lacking, bundles, solver)?;
        bundles.iter_mut().for_each(|bundle| bundle.admit(&row));
    }
}

/// An allowed row that agrees with `row`, and has a known setting for as many bundles as come easily.
fn with_known_settings(mut row: Vec<Level>, bundles: &[Bundle], solver: &mut Solver) -> Result<Vec<Level>> {
    for bundle in bundles {
        for setting in &bundle.settings {
            let (mut tried, mut cells) = (row.clone(), bundle.factors.iter().zip(setting));
            let agrees =
                cells.all(|(&factor, &level)| [OPEN, level].contains(&std::mem::replace(&mut tried[factor], level)));
            if agrees && solver.complete(&tried)?.is_some() {
                row = tried;
                break;
            }
        }
    }
    solver.complete(&row)?.ok_or_else(|| Error::internal("a row that was allowed no longer is"))
}
