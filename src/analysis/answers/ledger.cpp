#include "analysis/answers/ledger.h"

namespace gputap::analysis {
namespace {

// Past this, new causes are booked without their place.
constexpr size_t kMaxCells = size_t{1} << 20;

constexpr std::array<std::pair<std::string_view, std::string_view>, kPartCount> kPartNames{{
    {"compute", "compute"},
    {"exposed_communication", "exposed communication"},
    {"exposed_copies", "exposed copies and fills"},
    {"late_launch", "idle: the host launched late"},
    {"host_busy", "idle: the host was busy elsewhere"},
    {"synchronization", "idle: after a synchronisation"},
    {"other_ranks", "idle: the host waited for other ranks"},
    {"stream_wait", "idle: a wait on another stream"},
    {"allocation", "idle: allocation"},
    {"code_loading", "idle: code loading"},
    {"queue", "idle: between queued kernels"},
    {"unknown", "idle: for no recorded reason"},
}};

}  // namespace

std::string_view key_of(Part part) { return kPartNames[static_cast<size_t>(part)].first; }
std::string_view title_of(Part part) { return kPartNames[static_cast<size_t>(part)].second; }

uint32_t Ledger::number(std::string_view name) {
  if (name.empty()) return 0;
  if (const auto known = name_numbers_.find(name); known != name_numbers_.end()) return known->second;
  names_.emplace_back(name);
  return name_numbers_[names_.back()] = static_cast<uint32_t>(names_.size() - 1);
}

void Ledger::enter(uint32_t cell) {
  size_t slot = hash_of(cells[cell].cause);
  while (index_[slot & (index_.size() - 1)] != 0) ++slot;
  index_[slot & (index_.size() - 1)] = cell + 1;
}

uint32_t Ledger::add_cell(const Cause& cause) {
  if (cells.size() >= kMaxCells && cause.context != Context())
    return cell_of({{}, cause.name, cause.part, cause.is_pageable, false, cause.is_held_up});
  const auto added = static_cast<uint32_t>(cells.size());
  cells.push_back({cause});
  if (3 * cells.size() > index_.size()) {
    index_.assign(2 * index_.size(), 0);
    for (uint32_t cell = 0; cell < added; ++cell) enter(cell);
  }
  enter(added);
  return added;
}

void Ledger::condense(std::vector<Booking>& bookings) {
  positions_.resize(cells.size());
  uint32_t kept = 0;
  for (const Booking& booking : bookings) {
    uint32_t& position = positions_[booking.cell];
    if (position < kept && bookings[position].cell == booking.cell) {
      bookings[position].amount.add(booking.amount);
    } else {
      bookings[position = kept++] = booking;
    }
  }
  bookings.resize(kept);
}

}  // namespace gputap::analysis
