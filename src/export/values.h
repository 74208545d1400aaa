// One value of a plain table, as text.
#pragma once

#include <cmath>

#include "export/event_stream.h"
#include "export/sink.h"

namespace gputap::formats {

// `TextForm` is Cell or JsonString.
template <class TextForm>
void write_value(Sink& out, const Value& value, std::string_view absent) {
  switch (value.type) {
    case GPUTAP_VALUE_ABSENT:
      out << absent;
      break;
    case GPUTAP_VALUE_UNSIGNED:
      out << value.as.unsigned_number;
      break;
    case GPUTAP_VALUE_SIGNED:
      out << value.as.signed_number;
      break;
    case GPUTAP_VALUE_REAL:
      std::isfinite(value.as.real) ? out << value.as.real : out << absent;
      break;
    case GPUTAP_VALUE_TEXT:
      out << TextForm{value.as.text};
      break;
  }
}

inline void write_cell(Sink& out, const Value& value) { write_value<Cell>(out, value, ""); }
inline void write_json(Sink& out, const Value& value) { write_value<JsonString>(out, value, "null"); }

}  // namespace gputap::formats
