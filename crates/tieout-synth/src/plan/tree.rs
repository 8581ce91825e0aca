//! Which columns a table has, what is inside each, and of which kind its values are.

use tieout_model::rules::{Declared, Drawing, Rule, ValueRule};
use tieout_model::{Error, Result, ValueType, names};
use tieout_sql::shared::mentions_in;
use tieout_values::text::plain_number;

use super::{Node, Plan, Shape};
use crate::INVALID;
use crate::target::Layout;
use crate::values::Kind;

const DEEPEST: usize = 32;

/// The words of a name such as `billTo.first_name`, in small letters.
fn words(path: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, own) in " ".chars().chain(path.chars()).zip(path.chars()) {
        spaced.extend((before.is_lowercase() && own.is_uppercase()).then_some(' '));
        spaced.extend(own.to_lowercase());
    }
    spaced.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The SQL of a check that is about single rows.
pub fn conditions(check: &Declared) -> impl Iterator<Item = &String> {
    check.when.iter().chain(if let Rule::Row(sql) = &check.rule { Some(sql) } else { None })
}

/// The columns that a check names outside its SQL.
pub fn named(check: &Declared) -> Vec<&String> {
    let more = match &check.rule {
        Rule::Absent => return Vec::new(),
        Rule::Order(_, along) => along.iter().collect(),
        Rule::NoOverlap(ranges) => vec![&ranges.from, &ranges.to],
        _ => Vec::new(),
    };
    check.columns.iter().chain(more).chain(&check.by).collect()
}

impl Plan<'_> {
    pub fn find(&self, name: &str) -> Option<usize> {
        names::find(name, self.nodes.iter().map(|node| node.path.as_str()))
    }

    /// The nodes of some names, all of which the checks have named.
    pub fn all<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Vec<usize> {
        names.into_iter().filter_map(|name| self.find(name)).collect()
    }

    /// Adds a node for each name in the rules.
    pub(super) fn grow(&mut self) -> Result<()> {
        let (file, checks) = (self.file, self.checks.clone());
        for (name, rules) in file.rules.columns.iter().filter(|column| column.1.present != Some(false)) {
            let node = self.add(name, rules.line, true)?;
            let own = &mut self.nodes[node];
            (own.hints, own.line) = (rules.generate.clone().unwrap_or_default(), rules.line);
            (own.is_listed, own.blocks) = (true, rules.blocks.clone().map(|blocks| blocks.0));
        }
        for check in &checks {
            if let Rule::Broken(reason) = &check.rule {
                let error = Error::new(format!("`{}` cannot be kept: {reason}", check.name));
                return Err(file.locate(check.line, error.help("mend it, or leave it out with --skip")));
            }
            for name in named(check) {
                let node = self.add(name, check.line, false)?;
                self.nodes[node].is_listed = true;
                if let (Rule::Values(rules), None) = (&check.rule, &check.when) {
                    self.nodes[node].rules.extend(rules.iter().cloned());
                }
            }
        }
        let hinted =
            self.nodes.iter().filter_map(|node| Some((node.hints.sql.clone()?, node.line))).collect::<Vec<_>>();
        for (sql, line) in checks.iter().flat_map(|it| conditions(it).map(|sql| (sql.clone(), it.line))).chain(hinted) {
            for (name, constants) in mentions_in(&sql) {
                let (known, node) = (self.nodes.len(), self.add(&name, line, false)?);
                if node >= known {
                    self.notes.push(format!("only SQL names {name}, so its type is a guess"));
                    self.nodes[node].is_listed = true;
                }
                let own = &mut self.nodes[node].constants;
                constants.into_iter().for_each(|constant| own.extend((!own.contains(&constant)).then_some(constant)));
            }
        }
        if self.roots.is_empty() {
            return Err(file.locate(None, Error::new("the rules name no column").help("list some under `columns`")));
        }
        for check in checks.iter().filter(|check| check.rule == Rule::InOrder) {
            let mut ordered = self.all(&check.columns);
            ordered.retain(|node| self.roots.contains(node));
            let places = self.roots.iter_mut().filter(|root| ordered.contains(root));
            places.zip(&ordered).for_each(|(place, node)| *place = *node);
        }
        (0..self.nodes.len()).rev().for_each(|node| self.settle_node(node));
        Ok(())
    }

    /// The node of a name, which is added with those that it is inside unless it is there.
    fn add(&mut self, path: &str, line: Option<u64>, exactly: bool) -> Result<usize> {
        if let Some(node) = self.find(path).filter(|&node| !exactly || self.nodes[node].path == path) {
            return Ok(node);
        }
        let refusal = |said: String, help: &str| self.file.locate(line, Error::new(said).help(help));
        if names::loose(path) == INVALID {
            return Err(refusal(format!("`{INVALID}` is the name of a column that tieout adds"), "rename it"));
        }
        if path.matches(['.', '[']).count() > DEEPEST {
            return Err(refusal(format!("a field is nested over {DEEPEST} deep"), "leave it out"));
        }
        let inside = path.strip_suffix("[]").filter(|head| !head.is_empty()).map(|head| (head, "item", Shape::List));
        let inside = inside.or_else(|| self.member(path).map(|(head, name)| (head, name, Shape::Object)));
        if inside.is_some() && !self.layout.nests() {
            return Err(refusal(
                format!("`{path}` is nested, which this format cannot hold"),
                "write .jsonl, .json or .parquet",
            ));
        }
        let parent = inside.map(|(head, ..)| self.add(head, line, exactly)).transpose()?;
        let node = self.nodes.len();
        match parent.zip(inside) {
            None => self.roots.push(node),
            Some((parent, (head, _, shape))) => {
                let above = &mut self.nodes[parent];
                if !above.children.is_empty() && above.shape != shape {
                    let error = Error::new(format!("`{head}` is both a list and an object"));
                    return Err(self
                        .file
                        .locate(line, error.help("name the fields of a list's elements like items[].price")));
                }
                above.shape = shape;
                above.children.push(node);
            }
        }
        self.nodes.push(Node {
            path: path.to_owned(),
            name: inside.map_or(path, |inside| inside.1).to_owned(),
            words: words(path),
            parent,
            children: Vec::new(),
            shape: Shape::Leaf(Kind::Text),
            line,
            is_listed: false,
            rules: Vec::new(),
            hints: Drawing::default(),
            blocks: None,
            constants: Vec::new(),
            ways: Vec::new(),
            spares: Vec::new(),
            plain: None,
            key: Default::default(),
            is_fixed: false,
            tied: Vec::new(),
        });
        Ok(node)
    }

    /// The object and the field that a name stands for, unless its point is just part of a name.
    fn member<'p>(&self, path: &'p str) -> Option<(&'p str, &'p str)> {
        let (head, name) = path.rsplit_once('.')?;
        let listed = self.file.rules.columns.iter().find(|column| column.0 == head).map(|column| &column.1);
        let is_value = listed
            .is_some_and(|rules| rules.value_type.is_some_and(|it| it != ValueType::Json) || rules.one_of.is_some());
        let is_prose =
            [head.chars().next_back(), name.chars().next()].iter().any(|it| it.is_none_or(char::is_whitespace));
        let is_meant =
            self.layout != Layout::Delimited && self.layout != Layout::Sheet || listed.is_some() || head.contains("[]");
        (is_meant && !is_value && !is_prose).then_some((head, name))
    }

    /// The checks that are about just this node.
    pub fn checks_of(&self, node: usize) -> impl Iterator<Item = (usize, &Declared)> {
        let path = names::loose(&self.nodes[node].path);
        let is_own = move |name: &String| names::loose(name) == path && self.find(name) == Some(node);
        self.checks.iter().enumerate().filter(move |(_, check)| matches!(&check.columns[..], [name] if is_own(name)))
    }

    /// All rules for the values of a node, whatever their `when`.
    pub fn all_rules(&self, node: usize) -> Vec<ValueRule> {
        let rules =
            self.checks_of(node).map(|(_, check)| if let Rule::Values(rules) = &check.rule { &rules[..] } else { &[] });
        rules.flatten().cloned().collect()
    }

    /// The type that a rule gives a node.
    pub(super) fn declared_type(&self, node: usize) -> Option<ValueType> {
        let rules = [self.nodes[node].rules.clone(), self.all_rules(node)].concat();
        rules.iter().find_map(|rule| if let ValueRule::Type(value_type) = rule { Some(*value_type) } else { None })
    }

    fn settle_node(&mut self, node: usize) {
        // A field is NULL where its object is.
        if let Some(parent) = self.nodes[node].parent.filter(|&parent| self.nodes[parent].shape == Shape::Object)
            && self.nodes[node].rules.contains(&ValueRule::Required)
        {
            self.nodes[parent].rules.push(ValueRule::Required);
        }
        if self.nodes[node].children.is_empty() {
            self.nodes[node].shape = Shape::Leaf(self.kind(node));
        }
    }

    fn kind(&self, node: usize) -> Kind {
        use ValueRule::*;
        let (own, rules) = (&self.nodes[node], self.all_rules(node));
        let (hints, mut members, mut bounds) = (&own.hints, Vec::new(), Vec::new());
        for rule in &rules {
            match rule {
                In(listed) => members.extend(listed.iter().map(|member| &**member)),
                Min(bound) | Max(bound) | Above(bound) | Below(bound) => bounds.push(&**bound),
                _ => {}
            }
        }
        members.extend(hints.weights.iter().map(|weight| weight.0.as_str()));
        let hinted = hints.between.iter().flatten().chain(hints.quantiles.iter().map(|it| &it.1)).chain(&hints.mean);
        let (hinted, named) = (hinted.map(|value| &**value), Kind::of_words(&own.words));
        let is_written =
            |rule: &ValueRule| matches!(rule, Matches(_) | Format(_) | Length(_) | MinLength(_) | MaxLength(_));
        let is_text = rules.iter().any(is_written) || hints.fake.is_some() || hints.pattern.is_some();
        let stamped = |value| match value {
            "now" => "2020-01-01 00:00:00",
            "today" => "2020-01-01",
            value => value,
        };
        let of_table = self.checks_of(node).find_map(|(_, check)| match &check.rule {
            Rule::NoGaps(step) if plain_number(step).is_some() => Kind::of_values([&**step]),
            Rule::NoGaps(step) if Kind::Date.distance(step).is_some_and(|days| days >= 1.0) => Some(Kind::Date),
            Rule::NoGaps(_) | Rule::Freshness(_) => Some(Kind::Timestamp(0)),
            Rule::Quantile(quantile) => Kind::of_values(quantile.min.iter().chain(&quantile.max).map(|it| &**it)),
            Rule::Order(..) if named == Kind::Text && !is_text => Some(Kind::Integer),
            _ => None,
        });
        // The bounds of a price may be whole, and those of a time may be days.
        let widened = |kind: Kind| match (kind, named) {
            (Kind::Integer, Kind::Number(_)) | (Kind::Date, Kind::Timestamp(_)) => named,
            (Kind::Integer, _) if hints.places.is_some_and(|places| places > 0) => Kind::Number(0),
            (Kind::Number(places), _) => Kind::Number(places.max(2)),
            _ => kind,
        };
        let kind = (self.declared_type(node).map(Kind::of_type))
            .or_else(|| Kind::of_values(members.iter().copied()))
            .or_else(|| Kind::of_values(bounds.iter().copied().map(stamped)).map(widened))
            .or(is_text.then_some(Kind::Text))
            .or_else(|| Kind::of_values(hinted).or(of_table).map(widened))
            .or_else(|| Kind::of_values(own.constants.iter().map(String::as_str)).map(widened))
            .unwrap_or_else(|| {
                widened(if named == Kind::Text && hints.places.is_some() { Kind::Integer } else { named })
            });
        let kind = hints.places.map_or(kind, |places| kind.with_places(places));
        let exact = members.into_iter().chain(bounds.into_iter().filter(|_| hints.places.is_none()));
        exact.fold(kind, Kind::with_room_for)
    }
}
