#pragma once

namespace gputap::analysis {

// The t that Student's distribution exceeds, to either side, with the chance `risk`.
double student_quantile(double freedom, double risk);

}  // namespace gputap::analysis
