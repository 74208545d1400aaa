// Alone in its file, because Boost.Math is slow to compile.
#include "analysis/comparison/student.h"

#include <boost/math/distributions/students_t.hpp>

namespace gputap::analysis {

double student_quantile(double freedom, double risk) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return quantile(complement(boost::math::students_t_distribution<double, InDoubles>(freedom), risk / 2));
}

}  // namespace gputap::analysis
