//! The cases of some conditions: how each part can come out while it alone decides the whole.

use std::collections::BTreeSet;

use tieout_sql::shape::{SAME, Term, Test, sources_in};

/// The most cases of one frame. A list of a thousand values has as many.
const MOST_CASES: usize = 400;

/// The columns that a probe gives, each once.
#[derive(Default)]
pub struct Columns(pub Vec<String>);

impl Columns {
    /// The index of the column that is this SQL.
    pub fn of(&mut self, sql: &str) -> usize {
        self.0.iter().position(|known| known == sql).unwrap_or_else(|| {
            self.0.push(sql.to_owned());
            self.0.len() - 1
        })
    }
}

/// A part of a condition. Its own parts come before it.
pub enum Node {
    All(Vec<usize>),
    Any(Vec<usize>),
    Not(usize),
    /// The column that says whether it holds.
    Holds(usize),
    /// The columns that say whether the left side is less and whether it is equal; whether the comparison holds where
    /// it is less, equal and greater; and the columns of those sides that are not constant.
    Compare {
        less: usize,
        equal: usize,
        holds: [bool; 3],
        sides: [Option<usize>; 2],
    },
}

/// How a node comes out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    True,
    NotTrue,
    Null,
    Less,
    Equal,
    Greater,
}

/// How some nodes come out, all at once.
pub type Outcomes = BTreeSet<(usize, Outcome)>;

/// One case.
pub struct Goal {
    pub words: String,
    pub outcomes: Outcomes,
    /// The node whose two sides should be as near as can be.
    pub edge: Option<usize>,
    /// Whether it is worth a mention if no rows have it.
    pub is_expected: bool,
}

/// The conditions of a frame, and their cases.
#[derive(Default)]
pub struct Cases {
    pub nodes: Vec<Node>,
    /// What each node that has no parts was made from.
    tests: Vec<Option<Test>>,
    /// That every condition is true.
    pub passing: Outcomes,
    /// The condition of each branch.
    pub branches: Vec<usize>,
    pub goals: Vec<Goal>,
}

impl Cases {
    /// The first goal is that all `conditions` hold.
    pub fn new(conditions: &[Test], branches: &[Vec<Test>], columns: &mut Columns) -> Self {
        let mut cases = Self::default();
        let all = cases.add(&Test::All(conditions.to_vec()), columns);
        let mut passing = Outcomes::new();
        cases.settle(all, Outcome::True, &mut passing);
        cases.passing = passing;
        cases.goal("all its conditions are true".to_owned(), cases.passing.clone(), None, true);
        cases.split(all, Outcomes::new());
        for branch in branches {
            let mut reached = cases.passing.clone();
            for test in branch {
                let node = cases.add(test, columns);
                cases.branches.push(node);
                cases.split(node, reached.clone());
                reached.insert((node, Outcome::NotTrue));
            }
        }
        cases
    }

    /// Adds that a node is true or is not, in terms of its parts where there is one way for that, so that one case is
    /// always written alike.
    fn settle(&self, node: usize, outcome: Outcome, outcomes: &mut Outcomes) {
        match (&self.nodes[node], outcome) {
            (Node::All(parts), Outcome::True) | (Node::Any(parts), Outcome::NotTrue) => {
                parts.iter().for_each(|&part| self.settle(part, outcome, outcomes));
            }
            (Node::All(parts), _) if parts.len() == 1 => self.settle(parts[0], outcome, outcomes),
            (Node::Compare { holds: [false, true, false], .. }, Outcome::True) => {
                _ = outcomes.insert((node, Outcome::Equal))
            }
            _ => _ = outcomes.insert((node, outcome)),
        }
    }

    fn add(&mut self, test: &Test, columns: &mut Columns) -> usize {
        let node = match test {
            Test::All(tests) => Node::All(tests.iter().map(|test| self.add(test, columns)).collect()),
            Test::Any(tests) => Node::Any(tests.iter().map(|test| self.add(test, columns)).collect()),
            Test::Not(test) => Node::Not(self.add(test, columns)),
            Test::Compare(left, operator, right) if *operator != SAME => {
                let [less, equal] =
                    ["<", "="].map(|operator| columns.of(&format!("({} {operator} {})", left.sql, right.sql)));
                let side = |term: &Term| (!sources_in(&term.sql).is_empty()).then(|| columns.of(&term.sql));
                Node::Compare {
                    less,
                    equal,
                    holds: ['<', '=', '>'].map(|sign| operator.contains(sign)),
                    sides: [left, right].map(side),
                }
            }
            _ => Node::Holds(columns.of(&test.sql())),
        };
        self.tests.push(matches!(node, Node::Compare { .. } | Node::Holds(_)).then(|| test.clone()));
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Adds the cases of a node, which decides the whole where these `outcomes` hold.
    fn split(&mut self, node: usize, outcomes: Outcomes) {
        let (parts, others) = match &self.nodes[node] {
            Node::All(parts) => (parts.clone(), Outcome::True),
            Node::Any(parts) => (parts.clone(), Outcome::NotTrue),
            &Node::Not(part) => return self.split(part, outcomes),
            _ => return self.split_leaf(node, &outcomes),
        };
        for &part in &parts {
            if self.goals.len() < MOST_CASES {
                let mut outcomes = outcomes.clone();
                parts
                    .iter()
                    .filter(|&&other| other != part)
                    .for_each(|&other| self.settle(other, others, &mut outcomes));
                self.split(part, outcomes);
            }
        }
    }

    fn split_leaf(&mut self, node: usize, outcomes: &Outcomes) {
        let ways = match &self.tests[node] {
            Some(Test::Compare(left, operator, right))
                if !left.shown.is_empty() && !right.shown.is_empty() && *operator != SAME =>
            {
                let words = |sign: &str| format!("{} {sign} {}", left.shown, right.shown);
                let null = format!("{} is NULL", words(operator));
                vec![
                    (Outcome::Less, words("<")),
                    (Outcome::Equal, words("=")),
                    (Outcome::Greater, words(">")),
                    (Outcome::Null, null),
                ]
            }
            Some(Test::Holds(term)) if !term.shown.is_empty() => {
                let words = |how: &str| format!("{} is {how}", term.shown);
                vec![
                    (Outcome::True, words("true")),
                    (Outcome::NotTrue, words("not true")),
                    (Outcome::Null, words("NULL")),
                ]
            }
            _ => Vec::new(),
        };
        for (outcome, words) in ways {
            let outcomes = outcomes.iter().copied().chain([(node, outcome)]).collect();
            let edge = matches!(outcome, Outcome::Less | Outcome::Greater).then_some(node);
            self.goal(words, outcomes, edge, outcome != Outcome::Null);
        }
    }

    fn goal(&mut self, words: String, outcomes: Outcomes, edge: Option<usize>, is_expected: bool) {
        if self.goals.iter().all(|goal| goal.outcomes != outcomes) {
            self.goals.push(Goal { words, outcomes, edge, is_expected });
        }
    }
}
