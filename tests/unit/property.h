#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace gputap::test {

// Checks a RapidCheck property on the same cases in every run, unless RC_PARAMS chooses others.
template <class Property>
void check_property(Property&& property) {
  setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check(std::forward<Property>(property)));
}

}  // namespace gputap::test
