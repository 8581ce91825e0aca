//! Numbers as reports write them.

/// `1274` as `1,274`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 row` or `1,274 rows`, for a noun whose plural takes an `s`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A share from 0 to 1 as a percentage that is `0%` or `100%` only when the share is.
pub fn percent(share: f64) -> String {
    if share <= 0.0 || share >= 1.0 {
        return format!("{}%", share.clamp(0.0, 1.0) * 100.0);
    }
    // Two digits of whichever is smaller, the share or the rest.
    let margin = share.min(1.0 - share) * 100.0;
    let places = (1.0 - margin.log10().floor()).clamp(0.0, 14.0) as usize;
    let text = format!("{:.places$}", share * 100.0);
    format!("{}%", if places > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_none_and_all_are_0_and_100_percent() {
        let shown = [0.0, 1e-9, 0.002123, 0.43, 0.05, 0.999_999_9, 1.0].map(percent);
        assert_eq!(shown, ["0%", "0.0000001%", "0.21%", "43%", "5%", "99.99999%", "100%"]);
    }

    #[test]
    fn counts_are_grouped() {
        assert_eq!(
            [count(0), count(999), counted(1, "row"), counted(600_000, "row")],
            ["0", "999", "1 row", "600,000 rows"]
        );
    }
}
