#pragma once

#include "programs/script.h"

namespace gputap::test {

void add_transfer_verbs(Verbs& verbs);

}  // namespace gputap::test
