//! A job's time on an input of some size, by exponential averaging of its past runs.

/// Each run counts this much of the one after it.
const DECAY: f64 = 0.8;
/// Sizes that spread less than this share of their mean say nothing of how time grows.
const LEAST_SPREAD: f64 = 0.1;

/// The seconds to expect for `size`, from the size and the seconds of `runs`, the newest first.
///
/// A job takes a time to start and a time for each row, so a line is fitted. Where that line would start below zero the
/// job grows faster than its input, and a power is fitted instead.
pub fn estimate(runs: &[(f64, f64)], size: f64) -> Option<f64> {
    let runs: Vec<_> = runs.iter().copied().filter(|&(size, seconds)| size > 0.0 && seconds > 0.0).collect();
    runs.first()?;
    let line = Fit::of(runs.iter().copied());
    Some(match line.slope {
        _ if line.spread < LEAST_SPREAD * line.x => line.y * size / line.x,
        ..=0.0 => line.y,
        _ if line.at(0.0) >= 0.0 => line.at(size),
        _ => Fit::of(runs.iter().map(|(size, seconds)| (size.ln(), seconds.ln()))).at(size.ln()).exp(),
    })
}

/// The line of least squares, through the exponential averages `x` and `y`.
struct Fit {
    x: f64,
    y: f64,
    slope: f64,
    /// The standard deviation of x.
    spread: f64,
}

impl Fit {
    fn of(points: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let weighted = points.zip(std::iter::successors(Some(1.0), |weight| Some(weight * DECAY)));
        let total: f64 = weighted.clone().map(|point| point.1).sum();
        let average = |of: &dyn Fn(f64, f64) -> f64| {
            weighted.clone().map(|((x, y), weight)| of(x, y) * weight).sum::<f64>() / total
        };
        let (x, y) = (average(&|x, _| x), average(&|_, y| y));
        let variance = average(&|own, _| (own - x).powi(2));
        Self { x, y, slope: average(&|own_x, own_y| (own_x - x) * (own_y - y)) / variance, spread: variance.sqrt() }
    }

    fn at(&self, x: f64) -> f64 {
        self.y + self.slope * (x - self.x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: fn(f64) -> f64, sizes: &[f64], size: f64) -> f64 {
        (estimate(&Vec::from_iter(sizes.iter().map(|&size| (size, time(size)))), size).unwrap() * 1e6).round() / 1e6
    }

    #[test]
    fn each_shape_of_job_is_followed() {
        assert_eq!(at(|size| 2.0 + size / 100.0, &[100.0, 300.0, 200.0], 1000.0), 12.0);
        assert_eq!(at(|size| size * size, &[1.0, 2.0, 4.0], 10.0), 100.0);
        assert_eq!(at(|size| size / 10.0, &[50.0, 50.0], 200.0), 20.0);
        assert_eq!(at(|_| 3.0, &[10.0, 1000.0], 5000.0), 3.0);
        assert_eq!(estimate(&[(0.0, 1.0)], 5.0), None);
    }

    #[test]
    fn later_runs_count_for_more() {
        let seconds = estimate(&[(10.0, 2.0), (10.0, 1.0)], 10.0).unwrap();
        assert!((seconds - (2.0 + DECAY) / (1.0 + DECAY)).abs() < 1e-12, "{seconds}");
    }
}
