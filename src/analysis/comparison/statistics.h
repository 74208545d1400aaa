// Means, and margins for their differences. A margin is half the width of an interval, and `risk` the chance
// that the truth lies outside it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace gputap::analysis {

// All three are 0 for no values.
double mean(std::span<const double> values);
// The mean of the middle half. Unlike the median, it does not jump where long and short values take turns.
double midmean(std::vector<double> values);
// The standard deviation, told from the median distance to the median so that outliers have no say.
double robust_deviation(std::vector<double> values);

// Welch's margin for the difference of two means of independent values, at least two of each.
double welch_margin(double first_deviation, size_t first_count, double second_deviation, size_t second_count,
                    double risk);

// The margin for the mean of a series in which a value may follow the one before it. It needs two values.
double series_margin(std::span<const double> values, double risk);

// Value by value, what `after` has beyond `before` once their typical sizes are made equal. What both series
// share, such as a long value at every 20th place, drops out.
std::vector<double> residuals(std::span<const double> before, std::span<const double> after);

// How far values reach to both sides of 0. Noise does that; a stall in only one of two runs does not.
double two_sided_reach(std::span<const double> values);
std::vector<double> clipped(std::vector<double> values, double bound);

// The margin for the difference of the means of two sets of runs. `assumed` is the margin for one run a side,
// and counts for less with each further run.
double margin_between_runs(std::span<const double> before, std::span<const double> after, double assumed,
                           double risk);

}  // namespace gputap::analysis
