//! Factors, their levels, and the constraints on rows of them.

/// One of a factor's values, by its index.
pub type Level = u16;

/// A cell that has no level yet.
pub const OPEN: Level = Level::MAX;

/// A condition on the levels of one row.
#[derive(Debug, Clone, PartialEq)]
pub enum Formula {
    /// The factor has one of the levels that are marked.
    Among(usize, Vec<bool>),
    /// All of these hold, as they do if there are none.
    All(Vec<Formula>),
    /// One of these holds.
    Any(Vec<Formula>),
}

impl Formula {
    /// The factor, which has so many levels, has just this one.
    pub fn is(factor: usize, size: usize, level: usize) -> Self {
        Formula::Among(factor, (0..size).map(|other| other == level).collect())
    }

    /// Whether it is true of a row that has a level for each of its factors.
    pub fn holds(&self, row: &[Level]) -> bool {
        match self {
            Formula::Among(factor, levels) => levels[usize::from(row[*factor])],
            Formula::All(parts) => parts.iter().all(|part| part.holds(row)),
            Formula::Any(parts) => parts.iter().any(|part| part.holds(row)),
        }
    }

    /// Its opposite.
    pub fn negated(&self) -> Self {
        match self {
            Formula::Among(factor, levels) => Formula::Among(*factor, levels.iter().map(|level| !level).collect()),
            Formula::All(parts) => Formula::Any(parts.iter().map(Self::negated).collect()),
            Formula::Any(parts) => Formula::All(parts.iter().map(Self::negated).collect()),
        }
    }

    /// That `then` holds wherever it does.
    pub fn implies(&self, then: Formula) -> Self {
        Formula::Any(vec![self.negated(), then])
    }

    /// The same with what `atom` gives for each factor and its levels.
    pub fn replaced(&self, atom: &impl Fn(usize, &[bool]) -> Formula) -> Self {
        match self {
            Formula::Among(factor, levels) => atom(*factor, levels),
            Formula::All(parts) => Formula::All(parts.iter().map(|part| part.replaced(atom)).collect()),
            Formula::Any(parts) => Formula::Any(parts.iter().map(|part| part.replaced(atom)).collect()),
        }
    }

    /// The formula whose truth for each combination of the `factors`, each with its size, is in `table`. The last
    /// factor changes fastest there.
    pub fn of_table(factors: &[(usize, usize)], table: &[bool]) -> Self {
        let [(factor, size), rest @ ..] = factors else {
            return if table[0] { Formula::All(Vec::new()) } else { Formula::Any(Vec::new()) };
        };
        if rest.is_empty() {
            return Formula::Among(*factor, table.to_vec());
        }
        let mut alike = std::collections::BTreeMap::new();
        for (level, part) in table.chunks(table.len() / size).enumerate().filter(|(_, part)| part.contains(&false)) {
            alike.entry(part).or_insert_with(|| vec![false; *size])[level] = true;
        }
        let case = |(part, levels)| Formula::Among(*factor, levels).implies(Self::of_table(rest, part));
        Formula::All(alike.into_iter().map(case).collect())
    }

    /// Calls `visit` with the factor of each of its atoms.
    pub fn each_factor(&self, visit: &mut impl FnMut(usize)) {
        match self {
            Formula::Among(factor, _) => visit(*factor),
            Formula::All(parts) | Formula::Any(parts) => parts.iter().for_each(|part| part.each_factor(visit)),
        }
    }
}

/// The rows that a model allows.
#[derive(Debug, Clone, Default)]
pub struct Space {
    /// How many levels each factor has: at least one, and fewer than [`OPEN`].
    pub sizes: Vec<usize>,
    constraints: Vec<Formula>,
    /// For each factor, the constraints that name it.
    touching: Vec<Vec<usize>>,
    /// For each factor, how many atoms those have.
    atoms: Vec<u64>,
}

impl Space {
    /// All rows of factors of these sizes.
    pub fn new(sizes: Vec<usize>) -> Self {
        Self { touching: vec![Vec::new(); sizes.len()], atoms: vec![0; sizes.len()], constraints: Vec::new(), sizes }
    }

    /// Leaves only the rows of which `formula` is true.
    pub fn require(&mut self, formula: Formula) {
        if let Formula::All(parts) = formula {
            return parts.into_iter().for_each(|part| self.require(part));
        }
        let mut factors = Vec::new();
        formula.each_factor(&mut |factor| factors.push(factor));
        let atoms = factors.len() as u64;
        factors.sort_unstable();
        factors.dedup();
        for factor in factors {
            self.touching[factor].push(self.constraints.len());
            self.atoms[factor] += atoms;
        }
        self.constraints.push(formula);
    }

    /// What must be true of each row.
    pub fn constraints(&self) -> &[Formula] {
        &self.constraints
    }

    /// Whether a constraint names `factor`.
    pub fn is_constrained(&self, factor: usize) -> bool {
        !self.touching[factor].is_empty()
    }

    /// About how many steps [`Space::allows_at`] takes.
    pub fn cost_at(&self, factor: usize) -> u64 {
        self.atoms[factor]
    }

    /// Whether a full row meets every constraint.
    pub fn allows(&self, row: &[Level]) -> bool {
        self.constraints.iter().all(|constraint| constraint.holds(row))
    }

    /// Whether a row that was allowed still is, now that `factor` has changed.
    #[inline]
    pub fn allows_at(&self, row: &[Level], factor: usize) -> bool {
        self.touching[factor].iter().all(|&index| self.constraints[index].holds(row))
    }
}
