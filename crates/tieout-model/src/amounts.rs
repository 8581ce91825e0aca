//! Times and sizes as reports write them.

/// `12 ms`, `3.4 s`, `2 min 5 s` or `1 h 30 min`.
pub fn seconds(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    let two =
        |large: String, small: u64, unit: &str| if small == 0 { large } else { format!("{large} {small} {unit}") };
    match seconds {
        ..0.9995 => format!("{:.0} ms", seconds * 1000.0),
        ..59.95 => format!("{} s", digits(seconds)),
        ..3599.5 => two(format!("{} min", whole / 60), whole % 60, "s"),
        _ => two(format!("{} h", (whole + 30) / 3600), (whole + 30) / 60 % 60, "min"),
    }
}

/// `512 B` or `1.5 GB`, in powers of 1,000.
pub fn bytes(bytes: u64) -> String {
    let power = (bytes.max(1).ilog10() / 3).min(5);
    format!(
        "{} {}",
        digits(bytes as f64 / 1000f64.powi(power as i32)),
        ["B", "kB", "MB", "GB", "TB", "PB"][power as usize]
    )
}

/// A number to three digits, or whole where it has more.
pub fn digits(number: f64) -> String {
    if number.abs() >= 100.0 {
        return format!("{}{}", if number < 0.0 { "-" } else { "" }, crate::words::count(number.abs().round() as u64));
    }
    format!("{number:.2e}").parse::<f64>().unwrap_or(number).to_string()
}

/// The value of the metric `name`, in its unit.
pub fn metric(name: &str, value: f64) -> String {
    match name {
        crate::metric::SECONDS => seconds(value),
        crate::metric::INPUT_BYTES | crate::metric::PEAK_MEMORY => bytes(value as u64),
        _ => digits(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_amount_has_a_fitting_unit() {
        assert_eq!(
            [0.0124, 3.456, 59.99, 125.0, 5399.0].map(seconds),
            ["12 ms", "3.46 s", "1 min", "2 min 5 s", "1 h 30 min"]
        );
        assert_eq!([0, 999, 1500, 256_000_000].map(bytes), ["0 B", "999 B", "1.5 kB", "256 MB"]);
        assert_eq!([0.0, 0.012345, -1234.5].map(digits), ["0", "0.0123", "-1,235"]);
    }
}
