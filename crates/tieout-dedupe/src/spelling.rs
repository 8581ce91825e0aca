//! Grouping under the spellings that all values of the key settle.

use tieout_dataset::survey::{glance, habits};
use tieout_dataset::{Context, Dataset};
use tieout_model::{Keep, Result, Side};
use tieout_values::column::Kind;
use tieout_values::spelling::{Evidence, Settled};
use tieout_values::{Form, Habits, Rules, Seed};

use crate::layout::Layout;
use crate::survivors::Survivors;

/// The rows to write. A spelling that the values leave open is an error if its other reading would write others.
pub fn survivors(layout: &Layout, keep: Keep, context: &Context) -> Result<Survivors> {
    let (view, habits, seed) = (&layout.compared, habits(&layout.compared)?, Seed::fresh()?);
    let fields = &view.schema().fields()[..layout.key_names.len()];
    // Also gives the spellings that the values showed, every one of which has been read.
    let group = |spellings: &[Settled]| -> Result<(Survivors, Vec<Settled>)> {
        let habits_of = |part: usize| Habits { settled: spellings[part].clone(), ..habits.clone() };
        let forms: Vec<Form> =
            (0..fields.len()).map(|part| Form::alone(&fields[part], &Rules::default(), &habits_of(part))).collect();
        let survivors = Survivors::find(layout, &forms, keep, seed, context)?;
        let shown = |form: &Form| habits.given.settle(form.seen(Side::Source).only(form.spelled(Side::Source)));
        Ok((survivors, forms.iter().map(shown).collect()))
    };

    let undeclared: Vec<usize> =
        (0..fields.len()).filter(|&part| Kind::of(&fields[part]) == Kind::Undeclared).collect();
    let mut guess = vec![habits.given.settle(Evidence::default()); fields.len()];
    for (&part, seen) in undeclared.iter().zip(glance(view, &undeclared, context)?) {
        guess[part] = habits.given.settle(seen);
    }
    let (mut survivors, settled) = group(&guess)?;
    if guess.iter().zip(&settled).any(|(guess, settled)| guess.spelling != settled.spelling) {
        drop(survivors);
        survivors = group(&settled)?.0;
    }

    // Each open column is read the other way by itself, and then all of them together.
    let open: Vec<usize> = (0..fields.len()).filter(|&part| settled[part].is_open()).collect();
    for parts in open.chunks(1).chain((open.len() > 1).then_some(&open[..])) {
        let mut flipped = settled.clone();
        parts.iter().for_each(|&part| flipped[part].flip());
        if group(&flipped)?.0.outcome != survivors.outcome {
            return Err(settled[parts[0]].ambiguity(&layout.key_names[parts[0]], "--read").in_file(view.input().name));
        }
    }
    Ok(survivors)
}
