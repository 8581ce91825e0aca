use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Float32Array, Float64Array, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use tieout_base::{Side, Sides};

use super::shortest::{PLACES, shortest};
use super::*;
use crate::column::undeclared;
use crate::{Habits, Pairing, Rules};

fn any_float() -> impl Strategy<Value = f64> {
    prop_oneof![
        any::<f64>(),
        proptest::num::f64::ANY,
        (-1.0..1.0, -14..18).prop_map(|(float, exponent): (f64, i32)| float * 10f64.powi(exponent)),
        (-99_999..99_999i64, 0..14).prop_map(|(digits, places)| Number::new(digits.into(), places).to_f64()),
        // Few bits, so that some lie halfway between two decimals.
        (any::<u64>(), 11..64, -70..4).prop_map(|(bits, cut, exponent)| (bits >> cut) as f64 * 2f64.powi(exponent)),
    ]
}

fn any_array() -> impl Strategy<Value = ArrayRef> {
    fn of<T: std::fmt::Debug, A: Array + From<Vec<Option<T>>> + 'static>(
        values: impl Strategy<Value = T>,
    ) -> impl Strategy<Value = ArrayRef> {
        vec(weighted(0.9, values), 0..30).prop_map(|values| Arc::new(A::from(values)) as ArrayRef)
    }
    let text = prop_oneof![
        "-?[1-9][0-9]{0,11}(\\.[0-9]{1,12})?",
        "[-+0-9.,eE :a]{0,7}",
        "(|NA|NULL|N|nan|NaN|Nancy|inf|-Infinity|2024-01-02|123e-5|1,234.5|007)"
    ];
    let decimals = (vec(weighted(0.9, any::<i128>()), 0..30), -3..38i8).prop_map(|(values, scale)| {
        Arc::new(Decimal128Array::from(values).with_precision_and_scale(38, scale).unwrap()) as ArrayRef
    });
    prop_oneof![
        of::<_, Int64Array>(any::<i64>()),
        of::<_, Float64Array>(any_float()),
        of::<_, Float32Array>(any_float().prop_map(|float| float as f32)),
        of::<_, StringArray>(text),
        decimals,
    ]
}

fn field_of(data_type: &DataType) -> Field {
    if *data_type == DataType::Utf8 { undeclared("") } else { Field::new("", data_type.clone(), true) }
}

#[test]
fn floats_add_as_their_shortest_decimals_in_any_order() {
    for floats in [[1e16, 0.1, 0.2, -1e16], [0.2, -1e16, 1e16, 0.1]] {
        let mut sum = Sum::default();
        sum.add_array(&Float64Array::from(floats.to_vec()), &field_of(&DataType::Float64));
        assert_eq!(sum.to_string(), "0.3 4 0 0 0");
        assert_eq!(Sum::parse(&sum.to_string()), Some(sum));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn the_shortest_decimal_agrees_with_printing(floats in vec(any_float(), 50)) {
        for (float, width, bits) in floats.into_iter().flat_map(|float| {
            [(float, Width::Double, 53), (f64::from(float as f32), Width::Single, 24)]
        }) {
            if let Some(digits) = shortest(float, bits) {
                prop_assert_eq!(Some(Number::new(digits, PLACES)), Float::new(float, width).shortest());
            }
        }
    }

    #[test]
    fn kernels_agree_with_adding_one_value_at_a_time(
        arrays in vec((any_array(), any::<bool>()), 1..4),
        opposite in prop::sample::select(vec![DataType::Utf8, DataType::Int64, DataType::Float32, DataType::Float64]),
    ) {
        let (mut sums, mut whole, mut slow) = (Sums::default(), Sum::default(), [Sum::default(), Sum::default()]);
        for (array, keyed) in arrays {
            let fields = Sides { source: field_of(array.data_type()), target: field_of(&opposite) };
            let habits = Habits::default();
            let form = Pairing::new(fields.as_ref(), &Rules::default(), Sides::from_fn(|_| &habits)).form;
            let dictionary = DataType::Dictionary(DataType::UInt8.into(), array.data_type().clone().into());
            let array = if keyed { cast(&array, &dictionary).unwrap() } else { array };
            let mut adder = Adder::new(&form, Side::Source);
            let (addends, nulls) = (adder.addends(&array), adder.nulls(&array));
            let members: Vec<u32> = (0..array.len() as u32).map(|row| row % 2).collect();
            sums.add(&addends, &members, 2);
            whole.add_all(&addends);
            for row in 0..array.len() {
                let value = adder.value(&array, row);
                let is_number = slow[row % 2].add(&value);
                prop_assert_eq!(nulls.contains(&(row as u32)), value == Value::Null);
                prop_assert_eq!(addends.not_numbers.contains(&(row as u32)), !is_number && value != Value::Null);
            }
        }
        let runs = sums.to_bytes();
        let mut swapped = Sums::default();
        swapped.merge(&Sums::from_bytes(runs.each_ref().map(|run| &**run)).unwrap().pick(&[1, 0]), &[1, 0], 2);
        prop_assert_eq!([&swapped.get(0), &swapped.get(1)], [slow[0].finite(), slow[1].finite()]);
        prop_assert_eq!(&swapped.total(), whole.finite());
        whole.remove(&slow[0]);
        prop_assert_eq!(&whole, &slow[1]);
    }
}
