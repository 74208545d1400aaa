/* An output plugin that writes every record as one line of JSON, for jq or a log service.
 *
 *   cc -shared -fPIC -I build/include examples/json_lines.c -o json_lines.so
 *   gputap export --plugin json_lines.so --plugin-argument run.jsonl run.gputap
 */
#include <errno.h>
#include <gputap/plugin.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void put_text(FILE* out, const char* text) {
  fputc('"', out);
  for (const unsigned char* at = (const unsigned char*)text; *at != '\0'; ++at) {
    if (*at < ' ' || *at == '"' || *at == '\\') {
      fprintf(out, "\\u%04x", *at);
    } else {
      fputc(*at, out);
    }
  }
  fputc('"', out);
}

uint32_t gputap_plugin_version(void) { return GPUTAP_PLUGIN_VERSION; }

const char* gputap_plugin_initialize(const gputap_plugin_setup_t* setup, void** state) {
  *state = setup->argument[0] != '\0' ? fopen(setup->argument, "w") : stdout;
  return *state != NULL ? NULL : strerror(errno);
}

const char* gputap_plugin_write_record(void* state, const gputap_table_t* table,
                                       const gputap_value_t* values) {
  FILE* out = state;
  fprintf(out, "{\"table\":\"%s\"", table->name);
  for (size_t column = 0; column < table->column_count; ++column) {
    const gputap_value_t* value = &values[column];
    if (value->type == GPUTAP_VALUE_ABSENT) continue;
    fprintf(out, ",\"%s\":", table->columns[column].name);
    if (value->type == GPUTAP_VALUE_UNSIGNED) fprintf(out, "%" PRIu64, value->as.unsigned_number);
    if (value->type == GPUTAP_VALUE_SIGNED) fprintf(out, "%" PRId64, value->as.signed_number);
    if (value->type == GPUTAP_VALUE_REAL) fprintf(out, "%.17g", value->as.real);
    if (value->type == GPUTAP_VALUE_TEXT) put_text(out, value->as.text);
  }
  return fputs("}\n", out) != EOF ? NULL : strerror(errno);
}

const char* gputap_plugin_finalize(void* state, int is_complete) {
  (void)is_complete;
  return (state != stdout ? fclose(state) : fflush(state)) == 0 ? NULL : strerror(errno);
}
