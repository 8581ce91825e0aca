//! A request resolved against two schemas: which columns pair, and under which rules.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use tieout_dataset::{Context, Dataset, RowSet, Selector, View, spool};
use tieout_model::{DiffRequest, Error, Key, KeyOrigin, Result, Side, Sides, Tolerance, ValueType, names};
use tieout_values::column::{Mark, element_of, members_of, type_name};
use tieout_values::{Margins, Pairing, Rules, pair_names};

use crate::paths::{Path, display_names};
use crate::vacant::filled_in;

/// One side of a diff.
#[derive(Clone)]
pub struct Origin {
    /// The data.
    pub dataset: Arc<dyn Dataset>,
    /// The rows that count, or all if `None`.
    pub rows: Option<Arc<RowSet>>,
}

impl From<Arc<dyn Dataset>> for Origin {
    fn from(dataset: Arc<dyn Dataset>) -> Self {
        Self { dataset, rows: None }
    }
}

/// A pair of columns that is compared.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Column {
    /// The name on each side.
    pub names: Sides<String>,
    /// Where it stands in each side's dataset.
    pub selectors: Sides<Selector>,
    /// What the user asked for it.
    pub rules: Rules,
    /// Whether the user named it in a tolerance.
    pub(crate) own_tolerance: bool,
    /// Whether its values must appear nowhere.
    pub masked: bool,
}

impl Column {
    /// The name by which options and reports know it.
    pub fn name(&self) -> &str {
        &self.names.source
    }
}

/// What a diff compares.
#[non_exhaustive]
pub struct Plan {
    /// The datasets with all their columns. They can be read again.
    pub origins: Sides<Origin>,
    /// The compared columns, in the source's order. A nested field that is part of the key comes after them.
    pub columns: Vec<Column>,
    /// The rows that count, with one column for each of `columns`.
    pub views: Sides<Arc<dyn Dataset>>,
    /// The key as indices into `columns`, empty for none; `None` if it is still to be found.
    pub key: Option<Vec<usize>>,
    /// Where the key comes from.
    pub key_origin: KeyOrigin,
    /// Columns that the other side lacks.
    pub only_in: Sides<Vec<String>>,
    /// Columns that are left out.
    pub ignored: Vec<String>,
    /// For each column of each origin, whether its values must appear nowhere.
    pub masked: Sides<Vec<bool>>,
    /// Rows that the datasets lack, since they are known to match.
    pub proven: Option<crate::Proven>,
    /// Rows that the datasets lack, since a cluster has counted them.
    pub counted: Option<crate::Counted>,
}

impl Plan {
    /// Resolves `request`. A name that it or `mask` uses and the data lacks is an error.
    pub fn new(request: &DiffRequest, mask: &[String], origins: Sides<Origin>, context: &Context) -> Result<Self> {
        Self::with_columns(request, &[], mask, origins, context).map(|(plan, _)| plan)
    }

    /// As [`Plan::new`], with a column for each of `named` as there is for each part of a key, and where these stand.
    pub fn with_columns(
        request: &DiffRequest,
        named: &[String],
        mask: &[String],
        origins: Sides<Origin>,
        context: &Context,
    ) -> Result<(Self, Vec<usize>)> {
        let repeatable = |side| {
            Ok::<_, Error>(Origin { dataset: spool(origins[side].dataset.clone(), context)?, ..origins[side].clone() })
        };
        let mut origins = Sides::try_from_fn(repeatable)?;
        for side in Side::BOTH {
            origins[side].dataset = filled_in(&origins[side].dataset, origins[side.other()].dataset.schema(), context)?;
        }
        let schemas = origins.as_ref().map(|origin| &**origin.dataset.schema());
        let resolver = Resolver { origins: &origins, schemas, names: schemas.map(display_names), mask };
        let rules = resolver.rules(request)?;
        let (key, key_origin) = resolver.key(request, &rules)?;
        let named = named.iter().map(|name| resolver.find(Side::Source, name)).collect::<Result<Vec<_>>>()?;
        let pairs = resolver.pair(&rules);
        let masked = resolver.masked(&pairs)?;

        let (mut columns, mut only_in, mut ignored) = (Vec::new(), Sides::<Vec<String>>::default(), Vec::new());
        let keyed = |column| {
            key.iter().flatten().chain(&named).any(|path: &Path| path.column == column && path.members.is_empty())
        };
        for pair in &pairs {
            let (side, index) = if let Some(index) = pair.source {
                (Side::Source, index)
            } else {
                (Side::Target, pair.target.unwrap_or(0))
            };
            let name = resolver.names[side][index].clone();
            let own = rules.of_member(&name);
            match (pair.source, pair.target) {
                (Some(source), Some(target)) if !own.ignored || keyed(source) => {
                    own.value_type.map_or(Ok(()), |named| check_type(&name, schemas.target.field(target), named))?;
                    columns.push(resolver.column(
                        Sides { source, target }.map(Selector::from),
                        own,
                        &rules,
                        masked[side][index],
                    ));
                }
                _ if own.ignored || Mark::Incidental.is_on(schemas[side].field(index)) => ignored.push(name),
                _ => only_in[side].push(name),
            }
        }
        let mut place =
            |path: &Path| resolver.place_key(path, &pairs, &rules, masked.source[path.column], &mut columns);
        let key: Option<Vec<usize>> = key.map(|key| key.iter().map(&mut place).collect::<Result<_>>()).transpose()?;
        let named = named.iter().map(place).collect::<Result<_>>()?;

        if columns.is_empty() && only_in.iter().all(Vec::is_empty) && !schemas.source.fields().is_empty() {
            return Err(Error::new("no column is left to compare").help("name fewer columns in --ignore"));
        }

        let views = Sides::from_fn(|side| {
            Arc::new(view(&origins[side], &columns, side).only(origins[side].rows.clone())) as Arc<dyn Dataset>
        });
        Ok((
            Self { origins, columns, views, key, key_origin, only_in, ignored, masked, proven: None, counted: None },
            named,
        ))
    }

    /// The columns, and then the nested fields, that only `side` has.
    pub fn lone_columns(&self, side: Side, pairings: &[Pairing]) -> Vec<String> {
        self.with_fields(&self.only_in[side], pairings.iter().map(|pairing| &pairing.only_in[side]))
    }

    /// The columns, and then the nested fields, that are left out.
    pub fn ignored_columns(&self, pairings: &[Pairing]) -> Vec<String> {
        self.with_fields(&self.ignored, pairings.iter().map(|pairing| &pairing.ignored))
    }

    /// `names`, and then some `paths` in each column.
    fn with_fields<'a>(&self, names: &[String], paths: impl Iterator<Item = &'a Vec<String>>) -> Vec<String> {
        let fields = self.columns.iter().zip(paths);
        let fields = fields.flat_map(|(column, paths)| paths.iter().map(|path| format!("{}{path}", column.name())));
        names.iter().cloned().chain(fields).collect()
    }

    /// One side with the columns of [`Plan::views`], and all rows whether they count or not.
    pub(crate) fn unfiltered(&self, side: Side) -> View {
        view(&self.origins[side], &self.columns, side)
    }
}

fn view(origin: &Origin, columns: &[Column], side: Side) -> View {
    View::new(origin.dataset.clone(), columns.iter().map(|column| column.selectors[side].clone()).collect())
}

fn check_type(name: &str, field: &Field, value_type: ValueType) -> Result<()> {
    if Pairing::admits(field, value_type) {
        return Ok(());
    }
    let declared = type_name(field).unwrap_or_default();
    Err(Error::new(format!("the column `{name}` is declared as {declared}, so --type cannot change it"))
        .help("text opposite it is read as that type without --type"))
}

type Pairs = [Sides<Option<usize>>];

struct Resolver<'a> {
    origins: &'a Sides<Origin>,
    schemas: Sides<&'a Schema>,
    names: Sides<Vec<String>>,
    mask: &'a [String],
}

impl<'a> Resolver<'a> {
    fn unknown(&self, side: Side, name: &str) -> Error {
        let known = self.names[side].iter().map(String::as_str);
        let error = names::unknown_column(&self.origins[side].dataset.input().name, name, known.clone());
        // In a file without a header, the names are the values of its first row.
        if !self.mask.is_empty() && names::closest(name, known).is_none() {
            return error.help("check the name, and that the file has a header; under --mask its names are not listed");
        }
        error
    }

    fn find(&self, side: Side, name: &str) -> Result<Path<'a>> {
        Path::find(name, self.schemas[side], &self.names[side]).ok_or_else(|| self.unknown(side, name))
    }

    /// As `find` in the source, but for a name that only the target has too.
    fn find_anywhere(&self, name: &str) -> Result<(Side, Path<'a>)> {
        let found = |side| self.find(side, name).map(|path| (side, path));
        found(Side::Source).or_else(|error| found(Side::Target).map_err(|_| error))
    }

    /// The names under which the rules of `path` are filed: at each step the source's, if the step has a partner there.
    fn steps(&self, rules: &Rules, side: Side, path: &Path) -> Vec<String> {
        let own =
            std::iter::once(&self.names[side][path.column]).chain(path.members.iter().map(|member| member.1.name()));
        let mut steps: Vec<String> = own.cloned().collect();
        let partner =
            |pairs: Vec<Sides<Option<usize>>>, index| pairs.iter().find(|pair| pair.target == Some(index))?.source;
        let Some(column) = (side == Side::Target).then(|| partner(self.pair(rules), path.column)).flatten() else {
            return steps;
        };
        steps[0].clone_from(&self.names.source[column]);
        let mut fields =
            Sides { source: self.schemas.source.field(column), target: self.schemas.target.field(path.column) };
        let mut rules = rules.of_member(&steps[0]);
        for (step, &(index, target)) in steps[1..].iter_mut().zip(&path.members) {
            let members = fields.map(|field| {
                members_of(std::iter::successors(Some(field), |field| element_of(field)).last().unwrap_or(field))
            });
            let names = members.as_ref().map(|all| all.iter().map(|member| member.name().as_str()).collect::<Vec<_>>());
            let pairs =
                pair_names(names.as_ref().map(Vec::as_slice), |index| rules.of_member(names.source[index]).partner);
            let Some(source) = partner(pairs, index).map(|index| members.source[index]) else { break };
            step.clone_from(source.name());
            (fields, rules) = (Sides { source, target }, rules.of_member(step));
        }
        steps
    }

    /// Applies `visit` to the rules of each step of `path`, and gives those of its end.
    fn walk<'r>(&self, rules: &'r mut Rules, side: Side, path: &Path, visit: fn(&mut Rules)) -> &'r mut Rules {
        self.steps(rules, side, path).iter().fold(rules, |rules, name| {
            let rules = rules.member(name);
            visit(rules);
            rules
        })
    }

    fn rules_of<'r>(&self, rules: &'r mut Rules, name: &str) -> Result<&'r mut Rules> {
        Ok(self.walk(rules, Side::Source, &self.find(Side::Source, name)?, |_| {}))
    }

    fn rules(&self, request: &DiffRequest) -> Result<Rules> {
        let mut rules = Rules::default();
        (rules.trim, rules.ignore_case, rules.exact) = (request.trim, request.ignore_case, request.exact);
        rules.skipped_apart = true;
        type Setter = fn(&mut Margins, &str) -> Result<()>;
        let tolerances: [(&[Tolerance], Setter); 3] = [
            (&request.abs_tol, Margins::set_absolute),
            (&request.rel_tol, Margins::set_relative),
            (&request.time_tol, Margins::set_time),
        ];
        for (tolerances, set) in tolerances {
            for Tolerance { column, amount, .. } in tolerances {
                match column {
                    Some(name) => set(&mut self.rules_of(&mut rules, name)?.margins, amount)?,
                    None => set(&mut rules.margins, amount)?,
                }
            }
        }
        for (name, value_type) in &request.types {
            check_type(name, self.find(Side::Source, name)?.field, *value_type)?;
            self.rules_of(&mut rules, name)?.value_type = Some(*value_type);
        }
        self.map(&request.map, &mut rules)?;
        for name in &request.columns {
            let (side, path) = self.find_anywhere(name)?;
            self.walk(&mut rules, side, &path, |rules| rules.chosen = true).whole = true;
        }
        for name in &request.ignore {
            let (side, path) = self.find_anywhere(name)?;
            self.walk(&mut rules, side, &path, |_| {}).ignored = true;
        }
        Ok(rules)
    }

    /// Gives each source name its partner, and checks that the two then pair.
    fn map(&self, map: &[(String, String)], rules: &mut Rules) -> Result<()> {
        for (name, partner) in map {
            let theirs = self.find(Side::Target, partner)?;
            let field = theirs.members.last().map_or(self.schemas.target.field(theirs.column), |member| member.1);
            self.rules_of(rules, name)?.partner = Some(field.name().clone());
        }
        for (name, partner) in map {
            let names = Sides { source: name, target: partner };
            let steps =
                Sides::try_from_fn(|side| self.find(side, names[side]).map(|path| self.steps(rules, side, &path)))?;
            if steps.source != steps.target {
                return Err(Error::new(format!("--map cannot pair `{name}` with `{partner}`"))
                    .help("nothing may have more than one partner, and nested fields pair only if their parents do"));
            }
        }
        Ok(())
    }

    fn pair(&self, rules: &Rules) -> Vec<Sides<Option<usize>>> {
        let names =
            self.schemas.map(|schema| schema.fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>());
        pair_names(names.as_ref().map(Vec::as_slice), |index| rules.of_member(&self.names.source[index]).partner)
    }

    fn key(&self, request: &DiffRequest, rules: &Rules) -> Result<(Option<Vec<Path<'a>>>, KeyOrigin)> {
        let paths =
            |names: &[String]| names.iter().map(|name| self.find(Side::Source, name)).collect::<Result<Vec<_>>>();
        match &request.key {
            Key::None => Ok((Some(Vec::new()), KeyOrigin::Given)),
            Key::Columns(names) => {
                let key = paths(names)?;
                let tolerated = [&request.abs_tol, &request.rel_tol, &request.time_tol]
                    .into_iter()
                    .flatten()
                    .filter_map(|tolerance| tolerance.column.as_ref());
                for name in tolerated.chain(&request.ignore) {
                    if self
                        .find(Side::Source, name)
                        .is_ok_and(|path| key.iter().any(|part| part.selector() == path.selector()))
                    {
                        return Err(Error::new(format!(
                            "`{name}` is part of the key, so it cannot be ignored or have a tolerance"
                        )));
                    }
                }
                Ok((Some(key), KeyOrigin::Given))
            }
            Key::Infer => {
                let pairs = self.pair(rules);
                // Like a key that is given, it need not be among the columns that were chosen.
                let compared = |path: &Path| {
                    let name = &self.names.source[path.column];
                    let ignored = rules.members.iter().any(|(member, own)| member == name && own.ignored);
                    pairs[path.column].target.is_some() && !ignored
                };
                let mut declared = self.origins.iter().filter_map(|origin| paths(&origin.dataset.primary_key()?).ok());
                let key = declared.find(|key| key.iter().all(compared));
                let origin = if key.is_some() { KeyOrigin::Declared } else { KeyOrigin::Inferred };
                Ok((key, origin))
            }
        }
    }

    /// A mask on a nested field hides its whole column. With a column go its namesakes and their partners.
    fn masked(&self, pairs: &Pairs) -> Result<Sides<Vec<bool>>> {
        let loose = |side: Side, column| names::loose(self.schemas[side].field(column).name());
        let hidden = self.mask.iter().map(|name| self.find_anywhere(name).map(|(side, path)| loose(side, path.column)));
        let hidden = hidden.collect::<Result<Vec<_>>>()?;
        let mut masked = self.names.as_ref().map(|names| vec![false; names.len()]);
        for pair in pairs {
            let columns = Side::BOTH.into_iter().filter_map(|side| Some((side, pair[side]?)));
            if columns.clone().any(|(side, column)| hidden.contains(&loose(side, column))) {
                columns.for_each(|(side, column)| masked[side][column] = true);
            }
        }
        Ok(masked)
    }

    fn column(&self, selectors: Sides<Selector>, rules: Rules, outer: &Rules, masked: bool) -> Column {
        let names = Sides::from_fn(|side| {
            let Selector { column, members } = &selectors[side];
            let inner =
                (1..=members.len()).map(|depth| Selector { column: *column, members: members[..depth].to_vec() });
            inner.fold(self.names[side][*column].clone(), |name, inner| {
                format!("{name}.{}", inner.field(self.schemas[side]).name())
            })
        });
        Column { names, selectors, own_tolerance: rules.margins != outer.margins, rules, masked }
    }

    /// The index in `columns` of one part of the key, which is added if it is a nested field.
    fn place_key(
        &self,
        path: &Path,
        pairs: &Pairs,
        rules: &Rules,
        masked: bool,
        columns: &mut Vec<Column>,
    ) -> Result<usize> {
        let name = &self.names.source[path.column];
        if path.in_list {
            return Err(Error::new(format!("a key cannot reach into the list `{name}`"))
                .help("use the whole list, or another column"));
        }
        let mut own = rules.of_member(name);
        let mut target = Selector::from(pairs[path.column].target.ok_or_else(|| self.unknown(Side::Target, name))?);
        for (_, member) in &path.members {
            own = own.of_member(member.name());
            let theirs = members_of(target.field(self.schemas.target));
            let found = names::find(
                own.partner.as_ref().unwrap_or(member.name()),
                theirs.iter().map(|member| member.name().as_str()),
            );
            target.members.push(found.ok_or_else(|| self.unknown(Side::Target, &format!("{name}.{}", member.name())))?);
        }
        let selectors = Sides { source: path.selector(), target };
        Ok(columns.iter().position(|column| column.selectors == selectors).unwrap_or_else(|| {
            columns.push(self.column(selectors, own, rules, masked));
            columns.len() - 1
        }))
    }
}
