//! Arrays from finite fields and from counting, for factors of one size and no constraints.

use crate::space::Level;

/// Rows of symbols. It may have more columns than were asked for, and symbols past the size, which may be anything.
pub type Design = Vec<Vec<Level>>;

/// The smallest design with fewer than `most` rows for so many `factors` of this `size`, of those that need no search.
pub fn construct(size: usize, factors: usize, strength: usize, most: usize) -> Option<Design> {
    let power = |base: usize| base.checked_pow(strength as u32).filter(|&rows| rows < most);
    if factors <= strength + 1 {
        return Some(zero_sum(size, strength, power(size)?));
    }
    if strength == 2 && size == 2 {
        return Some(halves(factors)).filter(|design| design.len() < most);
    }
    let orders = (size..=size.max(factors) * 2).take_while(|&order| power(order).is_some());
    let mut orders = orders.filter(|&order| prime_of(order).is_some());
    if strength != 2 {
        let order = orders.find(|&order| order + 1 >= factors && order >= strength)?;
        return Some(polynomials(&Field::new(order)?, strength, factors));
    }
    let width = |order: usize, blocks: u32| order.pow(blocks) + blocks as usize * order.pow(blocks - 1);
    let plans = orders.filter_map(|order| {
        let blocks = (1..).find(|&blocks| width(order, blocks) >= factors)?;
        Some((order + blocks as usize * order * (order - 1), order, blocks))
    });
    let (_, order, blocks) = plans.filter(|plan| plan.0 < most).min()?;
    Some(lines(&Field::new(order)?, blocks as usize, 4 * factors))
}

fn digits(number: usize, base: usize, count: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(number), move |rest| Some(rest / base)).take(count).map(move |rest| rest % base)
}

/// Every combination of `strength` factors, and their sum.
fn zero_sum(size: usize, strength: usize, rows: usize) -> Design {
    let row = |number| {
        let sum = digits(number, size, strength).sum::<usize>() % size;
        digits(number, size, strength).chain([sum]).map(|symbol| symbol as Level).collect()
    };
    (0..rows).map(row).collect()
}

/// The smallest pairwise array of two symbols (Katona; Kleitman and Spencer). Below a row of zeros, each column has ones
/// in another set of over half the rows, so that any two sets meet and neither holds the other.
fn halves(factors: usize) -> Design {
    let rows = binary_rows(factors);
    (0..rows).map(|row| majorities(rows).map(|set| (set >> row & 1) as Level).collect()).collect()
}

fn majorities(rows: u32) -> impl Iterator<Item = u64> {
    (0u64..1 << (rows - 1)).filter(move |set| set.count_ones() == rows.div_ceil(2))
}

/// The fewest rows that cover the pairs of so many factors of two levels.
pub fn binary_rows(factors: usize) -> u32 {
    (4..64).find(|&rows| majorities(rows).nth(factors - 1).is_some()).unwrap_or_default()
}

/// Bush's orthogonal array: each polynomial of a degree below `strength`, at each point and at infinity.
fn polynomials(field: &Field, strength: usize, factors: usize) -> Design {
    let row = |number| {
        let terms: Vec<usize> = digits(number, field.order, strength).collect();
        let at = |point| terms.iter().fold(0, |sum, &term| field.add(field.times(sum, point), term));
        (0..factors - 1).map(at).chain([terms[0]]).map(|symbol| symbol as Level).collect()
    };
    (0..field.order.pow(strength as u32)).map(row).collect()
}

/// The product of so many orthogonal arrays of strength 2, which share their constant rows. A column has one point for
/// each block, of which one may be at infinity, and each block has every line that is not level.
fn lines(field: &Field, blocks: usize, most_columns: usize) -> Design {
    let order = field.order;
    let points = |count: usize| (0..order.pow(count as u32)).map(move |number| digits(number, order, count).map(Some));
    let infinite = (0..blocks).flat_map(|block| {
        points(blocks - 1).map(move |others| {
            let mut column: Vec<Option<usize>> = others.collect();
            column.insert(block, None);
            column
        })
    });
    let columns: Vec<Vec<Option<usize>>> =
        points(blocks).map(Vec::from_iter).chain(infinite).take(most_columns).collect();
    let row =
        |symbol: &dyn Fn(&[Option<usize>]) -> usize| columns.iter().map(|column| symbol(column) as Level).collect();
    let mut design: Design = (0..order).map(|b| row(&|column| if column.contains(&None) { 0 } else { b })).collect();
    for block in 0..blocks {
        for (a, b) in (1..order).flat_map(|a| (0..order).map(move |b| (a, b))) {
            design.push(row(&|column| column[block].map_or(a, |point| field.add(field.times(a, point), b))));
        }
    }
    design
}

/// The prime that `order` is a power of, if there is one.
fn prime_of(order: usize) -> Option<usize> {
    let prime = (2..=order).find(|&prime| order.is_multiple_of(prime))?;
    (prime.pow(order.ilog(prime)) == order).then_some(prime)
}

/// A finite field. An element is a polynomial, written as its digits in the base of the prime.
struct Field {
    order: usize,
    prime: usize,
    /// Each power of an element whose powers are all but zero.
    powers: Vec<usize>,
    logarithms: Vec<usize>,
}

impl Field {
    fn new(order: usize) -> Option<Self> {
        let prime = prime_of(order)?;
        let mut field = Self { order, prime, powers: Vec::new(), logarithms: vec![0; order] };
        // Tries each polynomial for what x to the field's degree is, until the powers of x take longest to repeat.
        let powers = (1..order).find_map(|overflow| {
            let times_x = |&element: &usize| {
                Some((0..element * prime / order).fold(element * prime % order, |sum, _| field.add(sum, overflow)))
            };
            let powers: Vec<usize> = std::iter::successors(Some(1), times_x).take(order).collect();
            (powers[1..].iter().position(|&power| power == 1) == Some(order - 2)).then_some(powers)
        })?;
        powers[..order - 1].iter().enumerate().for_each(|(logarithm, &power)| field.logarithms[power] = logarithm);
        Some(Self { powers, ..field })
    }

    fn add(&self, a: usize, b: usize) -> usize {
        let places = std::iter::successors(Some(1), |place| Some(place * self.prime));
        places.take_while(|&place| place < self.order).map(|place| (a / place + b / place) % self.prime * place).sum()
    }

    fn times(&self, a: usize, b: usize) -> usize {
        if a == 0 || b == 0 { 0 } else { self.powers[(self.logarithms[a] + self.logarithms[b]) % (self.order - 1)] }
    }
}
