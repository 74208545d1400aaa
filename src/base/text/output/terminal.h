// Text that is safe to show, and the standard streams.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gputap {

// Spells out control characters, so that a name cannot move the cursor or recolour the terminal.
std::string printable(std::string_view text);

// The message beside its label, wrapped and never cut.
std::string paragraph(std::string_view label, std::string_view message, size_t width);

// Writes "gputap: MESSAGE" to standard error. A failure to do so is ignored.
void tell(std::string_view message);
// Writes to standard output, or throws.
void print(std::string_view text);

// Of standard output: COLUMNS, else the terminal's, else 120.
size_t page_width();

}  // namespace gputap
