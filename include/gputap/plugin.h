/* Output plugins: a shared library that defines the four functions below gets every record of a trace.
 * `gputap export --plugin FILE` and `gputap record --plugin FILE` load it, never into the application.
 * All calls come from one thread. docs/export.md lists the tables and their columns. */
#ifndef GPUTAP_PLUGIN_H
#define GPUTAP_PLUGIN_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases add tables, columns, and fields at the end of gputap_plugin_setup_t without raising this. */
#define GPUTAP_PLUGIN_VERSION 1

#define GPUTAP_PLUGIN_EXPORT __attribute__((visibility("default")))

typedef enum {
  GPUTAP_VALUE_ABSENT = 0,
  GPUTAP_VALUE_UNSIGNED = 1,
  GPUTAP_VALUE_SIGNED = 2,
  GPUTAP_VALUE_REAL = 3,
  GPUTAP_VALUE_TEXT = 4
} gputap_value_type_t;

typedef struct {
  /* The column's type, or GPUTAP_VALUE_ABSENT. */
  gputap_value_type_t type;
  union {
    uint64_t unsigned_number;
    int64_t signed_number;
    double real;
    /* Valid UTF-8 that ends in NUL. It lasts until the call returns. */
    const char* text;
  } as;
} gputap_value_t;

typedef struct {
  const char* name;
  gputap_value_type_t type;
} gputap_column_t;

/* Tables keep their addresses until the plugin is finalised. Find columns by name, once. */
typedef struct {
  const char* name;
  size_t column_count;
  const gputap_column_t* columns;
} gputap_table_t;

typedef struct {
  /* Of this struct. Read no field beyond it. */
  size_t size;
  /* What --plugin-argument gave, or "". */
  const char* argument;
  size_t table_count;
  const gputap_table_t* tables;
} gputap_plugin_setup_t;

/* Returns GPUTAP_PLUGIN_VERSION. */
GPUTAP_PLUGIN_EXPORT uint32_t gputap_plugin_version(void);

/* The other three return NULL, or a message that says what failed. `*state` is passed to later calls. */
GPUTAP_PLUGIN_EXPORT const char* gputap_plugin_initialize(const gputap_plugin_setup_t* setup, void** state);

/* One record, with a value for each column. Descriptions come first, then events in order of time. */
GPUTAP_PLUGIN_EXPORT const char* gputap_plugin_write_record(void* state, const gputap_table_t* table,
                                                            const gputap_value_t* values);

/* Follows every initialisation that succeeded. `is_complete` is 0 where the export failed or was stopped. */
GPUTAP_PLUGIN_EXPORT const char* gputap_plugin_finalize(void* state, int is_complete);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
