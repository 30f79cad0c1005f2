//! Benchmark results, in the structure of the JSON output.

use ompdevice::Vendor;
use ompdevice::model::LaunchEstimate;
use serde::Serialize;

use super::suite::{Case, Class};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Gpu,
    Model,
    /// A dry run of the GPU timer on the simulator, whose times are unrelated to a GPU's.
    Simulator,
}

#[derive(Clone, Debug, Serialize)]
pub struct BenchmarkResult {
    pub name: String,
    pub class: Class,
    pub family: &'static str,
    pub size: u32,
    pub source: Source,
    /// The ratio of LLVM's `seconds` to ours.
    pub speedup: Option<f64>,
    /// The ratio of LLVM's `wall_seconds` to ours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_speedup: Option<f64>,
    /// The ratio of our `seconds` to the hand-written kernel's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_handwritten: Option<f64>,
    pub llvm: Measurement,
    pub ours: Measurement,
    /// CUDA on a GPU, and `ompx_bare` in the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handwritten: Option<Measurement>,
}

/// The result of one implementation of a benchmark.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Measurement {
    /// The time of one repetition's kernels.
    pub seconds: Option<f64>,
    /// The median time of one repetition on the host's clock, which includes launches and copies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_seconds: Option<f64>,
    /// Why `seconds` is `None`.
    #[serde(rename = "problem")]
    pub error: Option<String>,
    /// The CPU time of compiling and linking the whole source file.
    pub compile_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    #[serde(skip_serializing_if = "Samples::is_empty")]
    pub repetitions: Samples,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub launches: Vec<LaunchEstimate>,
}

/// The clock that `Measurement::seconds` was read from.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    Device,
    Host,
}

#[derive(Clone, Debug, Serialize)]
pub struct Timing {
    pub clock: Clock,
    #[serde(rename = "samples")]
    pub sample_count: usize,
    /// The interquartile range divided by the median.
    pub spread: f64,
}

/// The times of individual repetitions, in the order in which they ran.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Samples {
    pub device_seconds: Vec<f64>,
    pub wall_seconds: Vec<f64>,
}

impl Clock {
    /// The timer library exists only for CUDA.
    pub fn from_vendor(vendor: Vendor) -> Self {
        match vendor {
            Vendor::Nvidia => Self::Device,
            Vendor::Amd => Self::Host,
        }
    }
}

impl Samples {
    pub fn is_empty(&self) -> bool {
        self.device_seconds.is_empty() && self.wall_seconds.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.device_seconds.extend(other.device_seconds);
        self.wall_seconds.extend(other.wall_seconds);
    }
}

impl Measurement {
    pub fn from_error(error: String) -> Self {
        Self {
            error: Some(error),
            ..Self::default()
        }
    }

    pub fn from_estimates(launches: Vec<LaunchEstimate>) -> Self {
        let mut measurement = Self {
            launches,
            ..Self::default()
        };
        if measurement.uses_driver_heap() {
            measurement.error = Some("calls the driver's malloc".to_owned());
        } else {
            let launches = measurement.launches.iter();
            measurement.seconds = Some(launches.map(|launch| launch.cost.seconds).sum());
        }
        measurement
    }

    /// Whether a modelled launch calls the CUDA driver's `malloc`, which the model cannot cost.
    pub fn uses_driver_heap(&self) -> bool {
        (self.launches.iter()).any(|launch| launch.counts.total.driver_heap_calls > 0)
    }

    pub fn from_samples(samples: Samples, clock: Clock) -> Self {
        let times = match clock {
            Clock::Device => &samples.device_seconds,
            Clock::Host => &samples.wall_seconds,
        };
        let quartiles = compute_quartiles(times);
        Self {
            seconds: quartiles.map(|[_, median, _]| median),
            wall_seconds: compute_quartiles(&samples.wall_seconds).map(|[_, median, _]| median),
            error: quartiles
                .is_none()
                .then(|| "reports no kernel times".to_owned()),
            timing: quartiles.map(|[lower, median, upper]| Timing {
                clock,
                sample_count: times.len(),
                spread: (upper - lower) / median,
            }),
            repetitions: samples,
            ..Self::default()
        }
    }

    /// Whether the program did not build, did not run, or gave a wrong answer.
    pub fn is_failure(&self) -> bool {
        self.seconds.is_none() && !self.uses_driver_heap()
    }
}

impl BenchmarkResult {
    pub fn new(case: &Case, source: Source, llvm: Measurement, ours: Measurement) -> Self {
        let compute_speedup = |get_seconds: fn(&Measurement) -> Option<f64>| {
            Some(get_seconds(&llvm)? / get_seconds(&ours)?).filter(|_| source != Source::Simulator)
        };
        Self {
            name: case.get_name(),
            class: case.class,
            family: case.family,
            size: case.size,
            source,
            speedup: compute_speedup(|measurement| measurement.seconds),
            wall_speedup: compute_speedup(|measurement| measurement.wall_seconds),
            llvm,
            ours,
            over_handwritten: None,
            handwritten: None,
        }
    }

    pub fn with_handwritten(self, handwritten: Option<Measurement>) -> Self {
        let compute_ratio = || Some(self.ours.seconds? / handwritten.as_ref()?.seconds?);
        Self {
            over_handwritten: compute_ratio(),
            handwritten,
            ..self
        }
    }

    /// Whether our build or the hand-written kernel fails.
    pub fn is_failure(&self) -> bool {
        self.ours.is_failure() || self.handwritten.iter().any(Measurement::is_failure)
    }
}

/// Sorts failures first, then by descending time over the hand-written kernel's, then by ascending
/// speedup, then the results that have neither ratio.
pub fn sort_worst_first(results: &mut [BenchmarkResult]) {
    let get_key = |result: &BenchmarkResult| match (result.over_handwritten, result.speedup) {
        _ if result.is_failure() => (0, 0.0),
        (Some(ratio), _) => (1, -ratio),
        (None, Some(speedup)) => (2, speedup),
        (None, None) => (3, 0.0),
    };
    results.sort_by(|a, b| {
        get_key(a)
            .partial_cmp(&get_key(b))
            .expect("no ratio is NaN")
    });
}

/// Returns `None` if `values` is empty.
fn compute_quartiles(values: &[f64]) -> Option<[f64; 3]> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (!sorted.is_empty()).then(|| [1, 2, 3].map(|quartile| sorted[sorted.len() * quartile / 4]))
}

/// Returns `None` if `values` is empty.
pub fn compute_geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms = Vec::from_iter(values.map(f64::ln));
    let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
    (!logarithms.is_empty()).then(|| mean.exp())
}

#[cfg(test)]
mod tests {
    use ompdevice::VendorExt;

    use super::*;

    #[test]
    fn sorts_failures_first_and_gives_them_no_speedup() {
        let case = &crate::bench::suite::list_cases(&Vendor::Nvidia.get_default_arch())[0];
        let measure = |median| {
            let samples = Samples {
                device_seconds: vec![median, 100.0, 0.01],
                wall_seconds: vec![],
            };
            Measurement::from_samples(samples, Clock::Device)
        };
        let fail = || Measurement::from_error("fails".to_owned());
        let mut results = [
            (fail(), measure(1.0)),
            (measure(8.0), measure(1.0)),
            (measure(1.0), measure(2.0)),
            (measure(1.0), fail()),
        ]
        .map(|(llvm, ours)| BenchmarkResult::new(case, Source::Gpu, llvm, ours));
        sort_worst_first(&mut results);
        assert!(results[0].ours.is_failure());
        let speedups = results.map(|result| result.speedup);
        assert_eq!(speedups, [None, Some(0.5), Some(8.0), None]);
        let mean = compute_geometric_mean(speedups.into_iter().flatten()).unwrap();
        assert!((mean - 2.0).abs() < 1e-12);

        let mut results = [measure(4.0), measure(0.5), fail()].map(|handwritten| {
            BenchmarkResult::new(case, Source::Gpu, measure(8.0), measure(2.0))
                .with_handwritten(Some(handwritten))
        });
        sort_worst_first(&mut results);
        assert!(results[0].is_failure());
        let ratios = results.map(|result| result.over_handwritten);
        assert_eq!(ratios, [None, Some(4.0), Some(0.5)]);
    }
}
