//! The shortest decimal of a float of ordinary size, without printing it.

use crate::number::power_of_ten;

/// The decimal places at which floats are added. It holds all 17 digits of any float from 0.001 up.
pub(super) const PLACES: i32 = 20;

/// The powers of five that fit 64 bits.
const FIVES: [u64; 28] = {
    let mut powers = [1; 28];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 5;
        index += 1;
    }
    powers
};

/// The shortest decimal of a float that has `bits` significant bits, as a count of 10^-[`PLACES`].
/// `None` leaves it to [`Float::shortest`](crate::Float::shortest).
#[inline(always)]
pub(super) fn shortest(float: f64, bits: u32) -> Option<i128> {
    let whole = float as i64;
    if whole as f64 == float {
        return (whole.unsigned_abs() < 1 << bits).then(|| i128::from(whole) * 10i128.pow(PLACES as u32));
    }
    // The float is `mantissa` / 2^`halvings`, and its neighbours' mantissas differ from that by 1.
    let mantissa = (float.to_bits() & ((1 << 52) - 1) | 1 << 52) >> (53 - bits);
    let halvings = (1022 + bits).checked_sub((float.to_bits() >> 52) as u32 & 0x7ff)?;
    // At so many places, the decimals that read back as the float span between 1 and 10 units.
    let places = ((halvings * 78_913) >> 18) + 1;
    let span = u128::from(*FIVES.get(places as usize)?);
    let (scaled, shift) = (u128::from(mantissa) * span, halvings.checked_sub(places)?);
    let floor = (scaled >> shift) as u64;
    let tens = floor - floor % 10;
    let above_tens = scaled - (u128::from(tens) << shift);
    let digits = if mantissa.is_power_of_two() && above_tens != 0 {
        // The neighbour below a power of two is nearer than the one above.
        return None;
    } else if above_tens * 2 < span {
        tens
    } else if ((10 << shift) - above_tens) * 2 < span {
        tens + 10
    } else {
        let twice_rest = (scaled - (u128::from(floor) << shift)) * 2;
        floor + u64::from(twice_rest + u128::from(floor & 1) > 1 << shift)
    };
    let digits = match power_of_ten(PLACES - places as i32) {
        Some(factor) => i128::from(digits) * factor,
        None => {
            let unit = 10u64.pow(places - PLACES as u32);
            digits.is_multiple_of(unit).then_some(digits / unit)?.into()
        }
    };
    Some(if float < 0.0 { -digits } else { digits })
}
