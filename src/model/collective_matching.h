// Pairs off what the members of one group have logged, and tells their waiting from the transfer.
#pragma once

#include <optional>

#include "model/collective_log.h"

namespace gputap::model {

void match_collectives(const Model& model, std::optional<GroupId> group,
                       const CollectiveLog::Members& members, const CollectiveLog::Visit& visit);
void match_transfers(const Model& model, GroupId group, const CollectiveLog::Members& members,
                     const CollectiveLog::Visit& visit);

}  // namespace gputap::model
