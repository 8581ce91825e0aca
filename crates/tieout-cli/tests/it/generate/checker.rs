//! A second, slow reading of PICT models, which shares no code with the product. It judges an array by trying rows.

use std::collections::HashSet;

pub struct Model {
    names: Vec<String>,
    /// For each value: its names, and whether it is invalid.
    values: Vec<Vec<(Vec<String>, bool)>>,
    groups: Vec<(Vec<usize>, Option<usize>)>,
    constraints: Vec<Test>,
}

enum Test {
    Not(Box<Test>),
    And(Box<Test>, Box<Test>),
    Or(Box<Test>, Box<Test>),
    Value(usize, String, String),
    Other(usize, String, usize),
}

type Partial = Vec<Option<usize>>;

fn words(text: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let end = match first {
            '[' => rest.find(']').unwrap() + 1,
            '"' => rest[1..].find('"').unwrap() + 2,
            '(' | ')' | '{' | '}' | ',' | ';' => 1,
            '<' | '>' | '=' => rest.find(|it| !"<>=".contains(it)).unwrap(),
            _ => rest.find(|it: char| it.is_whitespace() || "[(){},;".contains(it)).unwrap_or(rest.len()),
        };
        words.push(rest[..end].to_lowercase());
        rest = rest[end..].trim_start();
    }
    words.reverse();
    words
}

fn takes(words: &mut Vec<String>, word: &str) -> bool {
    words.pop_if(|next| next == word).is_some()
}

fn or(a: Test, b: Test) -> Test {
    Test::Or(a.into(), b.into())
}

fn like(text: &[u8], pattern: &[u8]) -> bool {
    match (text, pattern) {
        (_, [b'*', rest @ ..]) => (0..=text.len()).any(|skipped| like(&text[skipped..], rest)),
        ([found, text @ ..], [wanted, rest @ ..]) => (*wanted == b'?' || wanted == found) && like(text, rest),
        _ => text.is_empty() && pattern.is_empty(),
    }
}

/// Every way to choose so many of `items`.
fn choices<T: Clone>(items: &[T], count: usize) -> Vec<Vec<T>> {
    if count == 0 {
        return vec![Vec::new()];
    }
    let with =
        |at: usize| choices(&items[..at], count - 1).into_iter().map(move |it| [it, vec![items[at].clone()]].concat());
    (0..items.len()).flat_map(with).collect()
}

impl Model {
    pub fn read(text: &str) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let (mut model, mut rest) =
            (Self { names: vec![], values: vec![], groups: vec![], constraints: vec![] }, String::new());
        for line in lines {
            if !rest.is_empty() || line.contains('[') || line.eq_ignore_ascii_case("if") {
                rest += &format!("{line} ");
            } else if let Some((names, order)) = line.strip_prefix('{').and_then(|line| line.split_once('}')) {
                let members: HashSet<usize> = names.split(',').map(|name| model.place(name)).collect();
                model.groups.push((members.into_iter().collect(), order.replace('@', "").trim().parse().ok()));
            } else {
                let (name, written) = line.split_once(':').or(line.split_once(',')).unwrap();
                let read = |value: &str| match value.strip_prefix('<') {
                    Some(other) => model.values[model.place(other.trim_end_matches('>'))].clone(),
                    None => {
                        let weighted =
                            value.rsplit_once('(').filter(|it| it.1.trim_end_matches(')').parse::<u32>().is_ok());
                        let names = weighted.map_or(value, |it| it.0).trim_start_matches('~').split('|');
                        vec![(names.map(|name| name.trim().to_owned()).collect(), value.starts_with('~'))]
                    }
                };
                let values = written.split(',').map(str::trim).flat_map(read).collect();
                model.values.push(values);
                model.names.push(name.trim().to_owned());
            }
        }
        let mut words = words(&rest);
        while !words.is_empty() {
            if takes(&mut words, "if") {
                let (again, condition) = (model.any(&mut words.clone()), model.any(&mut words));
                assert!(takes(&mut words, "then"));
                let then = or(Test::Not(condition.into()), model.any(&mut words));
                let otherwise = takes(&mut words, "else").then(|| or(again, model.any(&mut words)));
                model.constraints.extend([then].into_iter().chain(otherwise));
            } else {
                let test = model.any(&mut words);
                model.constraints.push(test);
            }
            assert!(takes(&mut words, ";"));
        }
        model
    }

    fn place(&self, name: &str) -> usize {
        self.names.iter().position(|own| own.eq_ignore_ascii_case(name.trim_matches(['[', ']', ' ']))).unwrap()
    }

    fn any(&self, words: &mut Vec<String>) -> Test {
        let mut test = self.one(words);
        while takes(words, "and") {
            test = Test::And(test.into(), self.one(words).into());
        }
        if takes(words, "or") { or(test, self.any(words)) } else { test }
    }

    fn one(&self, words: &mut Vec<String>) -> Test {
        if takes(words, "not") {
            return Test::Not(self.one(words).into());
        }
        if takes(words, "(") {
            return (self.any(words), words.pop()).0;
        }
        let (own, negated, relation) = (self.place(&words.pop().unwrap()), takes(words, "not"), words.pop().unwrap());
        let value =
            |relation: &str, word: String| Test::Value(own, relation.to_owned(), word.trim_matches('"').to_owned());
        let test = match words.pop().unwrap() {
            word if word == "{" => {
                let listed = std::iter::from_fn(|| words.pop().filter(|word| word != "}")).filter(|word| word != ",");
                listed.map(|word| value("=", word)).reduce(or).unwrap()
            }
            word if word.starts_with('[') => Test::Other(own, relation, self.place(&word)),
            word => value(&relation, word),
        };
        if negated { Test::Not(test.into()) } else { test }
    }

    /// `None` while it depends on a cell that is not set.
    fn truth(&self, test: &Test, row: &Partial) -> Option<bool> {
        let name = |own: usize| Some(self.values[own][row[own]?].0[0].to_lowercase());
        let related = |own: usize, relation: &str, other: String| {
            let numeric = self.values[own].iter().all(|value| value.0[0].parse::<f64>().is_ok());
            let name = name(own)?;
            let order =
                if numeric { name.parse::<f64>().ok()?.total_cmp(&other.parse().ok()?) } else { name.cmp(&other) };
            Some(match relation {
                "=" => order.is_eq(),
                "<>" => order.is_ne(),
                "<" => order.is_lt(),
                "<=" => order.is_le(),
                ">" => order.is_gt(),
                ">=" => order.is_ge(),
                _ => like(name.as_bytes(), other.as_bytes()),
            })
        };
        match test {
            Test::Not(inner) => self.truth(inner, row).map(|truth| !truth),
            Test::And(a, b) | Test::Or(a, b) => {
                let (decisive, both) = (matches!(test, Test::Or(..)), [a, b].map(|part| self.truth(part, row)));
                if both.contains(&Some(decisive)) { Some(decisive) } else { both[0].and(both[1]) }
            }
            Test::Value(own, relation, value) => related(*own, relation, value.clone()),
            Test::Other(own, relation, other) => related(*own, relation, name(*other)?),
        }
    }

    /// A cell that is not set, and that an undecided test reads.
    fn open_in(&self, test: &Test, row: &Partial) -> Option<usize> {
        match test {
            _ if self.truth(test, row).is_some() => None,
            Test::Not(inner) => self.open_in(inner, row),
            Test::And(a, b) | Test::Or(a, b) => self.open_in(a, row).or_else(|| self.open_in(b, row)),
            Test::Value(own, ..) => Some(*own),
            Test::Other(own, _, other) => Some(if row[*own].is_none() { *own } else { *other }),
        }
    }

    /// Whether valid values can fill a row. The cell with the fewest values left is tried first.
    fn can_fill(&self, row: &mut Partial) -> bool {
        let is_broken = |row: &Partial| self.constraints.iter().any(|test| self.truth(test, row) == Some(false));
        if is_broken(row) {
            return false;
        }
        let open: HashSet<usize> = self.constraints.iter().filter_map(|test| self.open_in(test, row)).collect();
        let left = |own: usize| {
            let fits = |&value: &usize| {
                let mut tried = row.clone();
                tried[own] = Some(value);
                !self.values[own][value].1 && !is_broken(&tried)
            };
            (Vec::from_iter((0..self.values[own].len()).filter(fits)), own)
        };
        let Some((values, own)) = open.into_iter().map(left).min_by_key(|it| (it.0.len(), it.1)) else { return true };
        let found = values.into_iter().any(|value| {
            row[own] = Some(value);
            self.can_fill(row)
        });
        row[own] = None;
        found
    }

    /// The rows of a TSV file, each of which must keep the constraints and have at most one invalid value.
    pub fn rows(&self, tsv: &str) -> Vec<Vec<usize>> {
        let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(tsv.as_bytes());
        assert!(reader.headers().unwrap().iter().take(self.names.len()).eq(&self.names));
        let read = |record: csv::StringRecord| {
            let value = |(values, cell): (&Vec<(Vec<String>, bool)>, &str)| {
                let is_it =
                    |value: &(Vec<String>, bool)| value.0.iter().any(|name| name == cell.trim_start_matches('~'));
                values.iter().position(is_it).unwrap_or_else(|| panic!("`{cell}` is not in the model"))
            };
            let row: Vec<usize> = self.values.iter().zip(&record).map(value).collect();
            let full = row.iter().copied().map(Some).collect();
            assert!(
                self.constraints.iter().all(|test| self.truth(test, &full) == Some(true)),
                "{record:?} is ruled out"
            );
            assert!(self.invalid_in(row.iter().copied().enumerate()) <= 1, "{record:?} has two invalid values");
            row
        };
        reader.records().map(Result::unwrap).map(read).collect()
    }

    fn invalid_in(&self, cells: impl Iterator<Item = (usize, usize)>) -> usize {
        cells.filter(|&(own, value)| self.values[own][value].1).count()
    }

    /// Asserts that `rows` have every combination that any row can, and gives how many of valid values there are.
    pub fn assert_covered(&self, rows: &[Vec<usize>], strength: usize) -> usize {
        let all = Vec::from_iter(0..self.names.len());
        let mut sets = choices(&all, strength.min(if self.groups.is_empty() { all.len() } else { 2 }));
        sets.retain(|set| self.groups.iter().all(|group| set.iter().filter(|own| group.0.contains(own)).count() < 2));
        for (members, order) in &self.groups {
            sets.extend(choices(members, order.unwrap_or(strength).min(members.len())));
        }
        let mut covered = 0;
        for set in sets {
            // A valid combination beside an invalid value is not tested: the invalid one hides it.
            let counts = |row: &&Vec<usize>| {
                self.invalid_in(row.iter().copied().enumerate())
                    == self.invalid_in(set.iter().map(|&own| (own, row[own])))
            };
            let had: HashSet<Vec<usize>> =
                rows.iter().filter(counts).map(|row| set.iter().map(|&own| row[own]).collect()).collect();
            let wanted = set.iter().fold(vec![Vec::new()], |starts: Vec<Vec<usize>>, &own| {
                starts
                    .iter()
                    .flat_map(|start| (0..self.values[own].len()).map(move |it| [&start[..], &[it]].concat()))
                    .collect()
            });
            for values in wanted {
                let (mut row, cells) = (vec![None; all.len()], set.iter().copied().zip(values.iter().copied()));
                cells.clone().for_each(|(own, value)| row[own] = Some(value));
                let invalid = self.invalid_in(cells);
                covered += usize::from(had.contains(&values) && invalid == 0);
                assert!(
                    had.contains(&values) || invalid > 1 || !self.can_fill(&mut row),
                    "no row has {values:?} in {set:?}"
                );
            }
        }
        covered
    }
}
