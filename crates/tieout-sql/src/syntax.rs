//! From text to a syntax tree, and what the tree asks for.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, Query, Select, SelectItem, SetExpr, SetOperator, SetQuantifier, Statement, TableFactor, Visit, Visitor,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Word};
use tieout_model::{Error, Result};

/// SQL text as tokens.
#[derive(Clone)]
pub struct Tokens(Vec<TokenWithSpan>);

impl Tokens {
    pub fn of(text: &str) -> Result<Self> {
        let tokens = Tokenizer::new(&GenericDialect, text).tokenize_with_location();
        tokens.map(Self).map_err(|error| malformed(&error.into()))
    }

    /// The tokens of several texts, one after another.
    pub fn joined(all: impl Iterator<Item = Self>) -> Self {
        Self(all.flat_map(|tokens| tokens.0).collect())
    }

    /// Whether a query stands anywhere in the text.
    pub fn has_query(&self) -> bool {
        self.words().any(|word| word.keyword == Keyword::SELECT)
    }

    /// Every name and keyword.
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.0.iter().filter_map(|token| if let Token::Word(word) = &token.token { Some(word) } else { None })
    }

    /// The same with each word as `spell` gives it. Keywords stay keywords.
    pub fn respelled(&self, spell: impl Fn(&Word) -> String) -> Self {
        let mut tokens = self.clone();
        for token in &mut tokens.0 {
            if let Token::Word(word) = &mut token.token {
                word.value = spell(word);
            }
        }
        tokens
    }

    fn parser(&self) -> Parser<'static> {
        Parser::new(&GenericDialect).with_tokens_with_locations(self.0.clone())
    }

    /// The one expression that the text is.
    pub fn expression(&self) -> Result<Expr> {
        let mut parser = self.parser();
        let expression = parser.parse_expr().map_err(|error| malformed(&error))?;
        match parser.peek_token().token {
            Token::EOF => Ok(expression),
            token => Err(Error::new(format!("the condition should end before `{token}`"))
                .help("join conditions with AND or OR, and write a name with spaces in double quotes")),
        }
    }

    /// The one query that the text is.
    pub fn query(&self) -> Result<Query> {
        let statements = self.parser().parse_statements().map_err(|error| malformed(&error))?;
        match <[Statement; 1]>::try_from(statements) {
            Ok([Statement::Query(query)]) => Ok(*query),
            Ok(_) => Err(not_a_query()),
            Err(all) => Err(Error::new(format!("tieout runs one query at a time, and was given {}", all.len()))),
        }
    }

    /// What the query asks for. One that tieout cannot answer rightly is an error.
    pub fn outline(&self) -> Result<Outline> {
        let natural = self.words().any(|word| word.keyword == Keyword::NATURAL);
        let mut outline = Outline { implies_columns: natural, ..Outline::default() };
        self.query()?.visit(&mut outline).break_value().map_or(Ok(outline), Err)
    }
}

/// The error for text that does not parse.
pub fn malformed(error: &ParserError) -> Error {
    match error {
        ParserError::TokenizerError(message) | ParserError::ParserError(message) => {
            let message = message.replace("Expected:", "expected").replace("found: EOF", "found its end");
            let message = message.replace("found:", "found").replace("Line:", "line").replace("Column:", "column");
            Error::new(format!("the SQL does not parse: {}", message.replace('\n', " ")))
        }
        ParserError::RecursionLimitExceeded => Error::new("the SQL is nested too deeply"),
    }
}

fn not_a_query() -> Error {
    Error::new("tieout runs only queries").help("start with SELECT or WITH; --out FILE keeps the result")
}

/// What a query reads.
#[derive(Default)]
pub struct Outline {
    /// The tables that it reads. A path is in single quotes.
    pub relations: Vec<Ident>,
    /// The tables that it defines with `WITH`.
    pub defined: Vec<String>,
    /// Whether it may use columns without naming them, as `*` does.
    pub implies_columns: bool,
}

impl Visitor for Outline {
    type Break = Error;

    fn pre_visit_statement(&mut self, _: &Statement) -> ControlFlow<Error> {
        ControlFlow::Break(not_a_query())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        self.defined
            .extend(query.with.iter().flat_map(|with| &with.cte_tables).map(|cte| cte.alias.name.value.clone()));
        self.implies_columns |= !query.pipe_operators.is_empty();
        let mut bodies = vec![&*query.body];
        while let Some(body) = bodies.pop() {
            let SetExpr::SetOperation { left, op, set_quantifier, right } = body else { continue };
            // DataFusion runs these as joins that pay no heed to how many copies a row has.
            if *op != SetOperator::Union && *set_quantifier == SetQuantifier::All {
                let error = Error::new(format!("{op} ALL is not supported"));
                return ControlFlow::Break(error.help("`tieout diff --no-key` compares rows with their copies"));
            }
            bodies.extend([&**left, &**right]);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        let is_star = |item: &SelectItem| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
        self.implies_columns |= select.projection.is_empty() || select.projection.iter().any(is_star);
        if select.into.is_some() { ControlFlow::Break(not_a_query()) } else { ControlFlow::Continue(()) }
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Error> {
        match factor {
            // DataFusion would pass over the clause and read every row.
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
                return ControlFlow::Break(Error::new("TABLESAMPLE is not supported"));
            }
            TableFactor::Table { name, alias, args: None, .. } => {
                self.implies_columns |= alias.as_ref().is_some_and(|alias| !alias.columns.is_empty());
                let single = name.0.first().and_then(|part| part.as_ident()).filter(|_| name.0.len() == 1);
                self.relations.push(single.cloned().unwrap_or_else(|| Ident::new(name.to_string())));
            }
            TableFactor::NestedJoin { alias: Some(alias), .. } => self.implies_columns |= !alias.columns.is_empty(),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

/// The select list that names the columns of the result.
pub fn select_list(query: &mut Query) -> &mut [SelectItem] {
    let mut body = &mut *query.body;
    loop {
        body = match body {
            SetExpr::Select(select) => return &mut select.projection,
            SetExpr::Query(inner) => &mut inner.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return &mut [],
        }
    }
}
