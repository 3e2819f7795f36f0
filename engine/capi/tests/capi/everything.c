/* Uses every function of hotlink.h, and exits with 0 if each does what the header says. */
#include <assert.h>
#include <hotlink.h>
#include <stdio.h>
#include <string.h>

#define OK(call) expect(call, -1, __LINE__)
#define FAILS(call, kind) expect(call, HOTLINK_ERROR_##kind, __LINE__)

static void expect(hotlink_error *error, int kind, int line) {
  int found = error ? (int)hotlink_error_kind(error) : -1;
  if (found != kind) fprintf(stderr, "line %d: %s\n", line, error ? hotlink_error_message(error) : "no error");
  assert(found == kind);
  hotlink_error_free(error);
}

static void expect_text(char *text, const char *part) {
  assert(strstr(text, part));
  hotlink_string_free(text);
}

static int released;
static void release(void *context) { released += context == &released; }
static int32_t seven(void) { return 7; }

static hotlink_symbol *find(const hotlink_library *library, const char *name) {
  hotlink_symbol *symbol;
  OK(hotlink_lookup(library, name, NULL, &symbol));
  return symbol;
}

static int64_t run(const hotlink_library *library, const char *name) {
  hotlink_symbol *symbol = find(library, name);
  int32_t result = ((int32_t(*)(void))hotlink_symbol_address(symbol))();
  hotlink_symbol_free(symbol);
  return result;
}

static const char CALLER[] = "declare i32 @callee()\n"
                             "define i32 @caller() { %r = call i32 @callee() ret i32 %r }";

static hotlink_recovery redirect(void *context, const hotlink_error *error, void **instead) {
  assert(context == &released && hotlink_error_kind(error) == HOTLINK_ERROR_UNDEFINED);
  *instead = (void *)seven;
  return HOTLINK_RECOVERY_CALL_INSTEAD;
}

static void report(void *reported, const hotlink_statistics *statistics) {
  *(uint64_t *)reported = hotlink_statistics_count(statistics, HOTLINK_COUNT_FUNCTIONS_COMPILED_FAST);
}

static void options_and_statistics(void) {
  uint64_t reported = 0, runs = 0, nanoseconds;
  hotlink_options *options = hotlink_options_new();
  hotlink_options_set_time_passes(options, true);
  FAILS(hotlink_options_set_target(options, "riscv64gc-unknown-linux-gnu"), UNSUPPORTED);
  FAILS(hotlink_options_set_tier(options, 99), INVALID);
  OK(hotlink_options_set_tier(options, HOTLINK_TIER_FAST));
  OK(hotlink_options_set_cpu(options, HOTLINK_CPU_BASELINE));
  OK(hotlink_options_set_backing(options, HOTLINK_BACKING_PRIVATE));
  OK(hotlink_options_set_limit(options, HOTLINK_LIMIT_NESTING, 64));
  FAILS(hotlink_options_set_limit(options, 99, 1), INVALID);
  hotlink_options_set_thresholds(options, 16, 16);
  hotlink_options_set_worker_threads(options, 0);
  hotlink_options_set_address_space(options, 16 << 20);
  hotlink_options_set_process_symbols(options, false);
  hotlink_options_set_sealed(options, true);
  hotlink_options_set_debug_info(options, false);
  hotlink_options_set_debugger(options, hotlink_is_debugger_listening());
  hotlink_options_set_perf_map(options, false);
  OK(hotlink_options_set_jitdump(options, "."));
  hotlink_options_set_verify(options, true);
  hotlink_options_on_failure(options, redirect, &released, release);
  hotlink_options_on_notice(options, NULL, &released, release);
  hotlink_options_on_shutdown(options, report, &reported, NULL);
  hotlink_engine *engine = hotlink_engine_new(options);
  const hotlink_library *library = hotlink_engine_main(engine);
  FAILS(hotlink_lookup(library, "malloc", NULL, NULL), UNDEFINED);
  OK(hotlink_add_text(library, "caller.ll", CALLER, NULL));
  assert(run(library, "caller") == 7);

  hotlink_statistics *statistics = hotlink_engine_statistics(engine);
  assert(hotlink_statistics_count(statistics, HOTLINK_COUNT_CODE_BYTES) && !hotlink_statistics_count(statistics, 999));
  assert(hotlink_statistics_pass(statistics, 0, &runs, &nanoseconds) && runs == 1);
  assert(!hotlink_statistics_pass(statistics, 999, NULL, NULL));
  hotlink_statistics_free(statistics);
  OK(hotlink_engine_shut_down(engine));
  assert(reported == 1 && released == 2);
  hotlink_options_free(hotlink_options_new());
}

/* A store with room for one key. */
static struct {
  uint8_t key[32], bytes[1 << 16];
  size_t size;
} store;

static bool load(void *context, const uint8_t *key, hotlink_buffer *buffer) {
  if (memcmp(key, store.key, 32) == 0) OK(hotlink_buffer_append(buffer, store.bytes, store.size));
  return context == &store;
}

static bool save(void *context, const uint8_t *key, const void *bytes, size_t size, bool append) {
  if (!append || memcmp(key, store.key, 32) != 0) store.size = 0;
  assert(size <= sizeof store.bytes - store.size);
  memcpy(store.key, key, 32);
  memcpy(store.bytes + store.size, bytes, size);
  store.size += size;
  return context == &store;
}

static hotlink_error *supply_nothing(void *context, const hotlink_native_request *request, hotlink_buffer *object) {
  assert(strcmp(request->module, "f.ll") == 0 && strcmp(request->function, "f") == 0 && *request->assembly == 0);
  assert(request->ir_size == strlen(context) && strstr(request->cause, "mystery") && strstr(request->target, "linux"));
  return hotlink_buffer_append(object, "no object", 9);
}

static void native_code(void) {
  static char text[] = "define void @f() { call void asm \"mystery\", \"\"() ret void }";
  hotlink_options *options = hotlink_options_new();
  OK(hotlink_options_set_native_code(options, supply_nothing, text, NULL));
  hotlink_engine *engine = hotlink_engine_new(options);
  OK(hotlink_add_text(hotlink_engine_main(engine), "f.ll", text, NULL));
  hotlink_error *error = hotlink_prepare_all(hotlink_engine_main(engine));
  assert(strstr(hotlink_error_message(error), "nor is there native code for it: the ELF file is truncated"));
  hotlink_error_free(error);
  OK(hotlink_engine_shut_down(engine));
}

static uint64_t cached_functions(bool in_folder) {
  hotlink_options *options = hotlink_options_new();
  OK(in_folder ? hotlink_options_set_cache(options, "cache", 0)
               : hotlink_options_set_cache_store(options, load, save, &store, NULL));
  hotlink_engine *engine = hotlink_engine_new(options);
  OK(hotlink_add_text(hotlink_engine_main(engine), "f.ll", "define i32 @f() { ret i32 1 }", NULL));
  assert(run(hotlink_engine_main(engine), "f") == 1);
  hotlink_engine_flush_cache(engine);
  hotlink_statistics *statistics = hotlink_engine_statistics(engine);
  uint64_t count = hotlink_statistics_count(statistics, HOTLINK_COUNT_FUNCTIONS_CACHED);
  hotlink_statistics_free(statistics);
  OK(hotlink_engine_shut_down(engine));
  return count;
}

static hotlink_error *refuse(void *context, const hotlink_library *library, const char *name) {
  assert(context == &released && library);
  return hotlink_error_new(name);
}

static hotlink_error *generate(void *context, const hotlink_library *library, const char *name, void **address) {
  if (strcmp(name, "supplied") == 0) *address = (void *)seven;
  return strcmp(name, "generated") == 0 ? hotlink_add_text(library, name, context, NULL) : NULL;
}

static bool allow(void *allowed, const char *name) { return strcmp(allowed, name) == 0; }
static void call_raw(void *symbol) { ((void (*)(void))hotlink_symbol_address(symbol))(); }

static void definitions(hotlink_engine *engine, const hotlink_library *first) {
  const hotlink_library *second;
  hotlink_module *module;
  bool found;
  OK(hotlink_engine_new_library(engine, "second", &second));
  assert(hotlink_engine_library(engine, "second") == second && !hotlink_engine_library(engine, "third"));
  expect_text(hotlink_library_name(second), "second");
  OK(hotlink_link_process(second, allow, "abs", NULL));
  found = true;
  OK(hotlink_needs_static_cxx_runtime(second, &found));
  assert(!found);
  OK(hotlink_contains(second, "malloc", &found));
  assert(!found);
  OK(hotlink_lookup(second, "abs", NULL, NULL));
  FAILS(hotlink_link_shared(second, "/nowhere/libmissing.so"), IO);
  OK(hotlink_add_generator(second, generate, "define i32 @generated() { ret i32 8 }", NULL));
  OK(hotlink_set_search_order(first, &second, 1));
  assert(run(first, "supplied") == 7 && run(first, "generated") == 8);
  OK(hotlink_wrap(first, "supplied"));
  OK(hotlink_add_text(first, "real.ll", "declare i32 @__real_supplied()\n"
                      "define i32 @real() { %n = call i32 @__real_supplied() ret i32 %n }", NULL));
  assert(run(first, "real") == 7);

  OK(hotlink_add_bytes(first, "caller.ll", CALLER, strlen(CALLER), NULL));
  FAILS(hotlink_add_text(first, "again.ll", CALLER, NULL), DUPLICATE);
  released = 0;
  FAILS(hotlink_define_lazy(first, "caller", refuse, &released, release, NULL), DUPLICATE);
  OK(hotlink_define_lazy(first, "callee", refuse, &released, release, &module));
  hotlink_symbol *caller = find(first, "caller");
  FAILS(hotlink_checked(first, call_raw, caller), CALLBACK);
  hotlink_symbol_free(caller);

  hotlink_engine_reclaim(engine);
  hotlink_pin *pin = hotlink_engine_pin(engine);
  OK(hotlink_module_remove(module));
  FAILS(hotlink_module_remove(module), REMOVED);
  hotlink_module_free(module);
  hotlink_engine_reclaim(engine);
  assert(released == 1);
  hotlink_pin_free(pin);
  hotlink_engine_reclaim(engine);
  assert(released == 2);
  OK(hotlink_reexport(first, "callee", second, "generated", NULL));
  assert(run(first, "caller") == 8);
}

static void calls(const hotlink_library *library) {
  hotlink_session *session;
  hotlink_module *module;
  OK(hotlink_session_new(library, "prompt", &session));
  OK(hotlink_session_enter(session, "%wide = type i128", &module));
  assert(!module && hotlink_is_unfinished("define void @f() {"));
  OK(hotlink_session_enter(session, "define i128 @negate(%wide %x, float) { %r = sub i128 0, %x ret i128 %r }", NULL));
  OK(hotlink_session_enter(session, "define void @brief() { ret void }", NULL));
  OK(hotlink_session_undo(session));
  OK(hotlink_session_enter(session, "define i32 @brief() { ret i32 0 }", NULL));
  hotlink_session_free(session);

  const hotlink_signature *stated, nullary = {.result = HOTLINK_TYPE_I32};
  hotlink_symbol *negate = find(library, "negate");
  OK(hotlink_symbol_signature(negate, &stated));
  assert(stated->param_count == 2 && stated->params[1] == HOTLINK_TYPE_F32 && !stated->special);
  OK(hotlink_lookup(library, "negate", stated, NULL));
  FAILS(hotlink_lookup(library, "negate", &nullary, NULL), MISMATCH);
  hotlink_value values[] = {{.type = HOTLINK_TYPE_I128, .integer = 1, .high = 2}, {.type = HOTLINK_TYPE_F32}};
  FAILS(hotlink_call(negate, NULL, values, 1, NULL), MISMATCH);
  OK(hotlink_call(negate, NULL, values, 2, values));
  assert(values[0].integer == -1 && values[0].high == -3);
  hotlink_symbol_free(negate);

  OK(hotlink_define(library, "seven", (void *)seven, &nullary, NULL));
  hotlink_symbol *host = find(library, "seven");
  OK(hotlink_call(host, NULL, NULL, 0, values));
  assert(values[0].type == HOTLINK_TYPE_I32 && values[0].integer == 7);
  hotlink_symbol_free(host);
}

static void count_undefined(void *count, const hotlink_symbol_info *symbol) {
  *(int *)count += !symbol->defined && symbol->kind == HOTLINK_SYMBOL_FUNCTION && strcmp(symbol->name, "callee") == 0;
}

static void files(const hotlink_library *library) {
  FILE *stream = fopen("caller.ll", "w");
  assert(stream && fputs(CALLER, stream) >= 0 && fclose(stream) == 0);
  hotlink_file *file;
  char *text, *pass = hotlink_pass_name(0);
  int undefined = 0;
  OK(hotlink_read_file(library, "caller.ll", &file));
  OK(hotlink_file_symbols(file, count_undefined, &undefined));
  assert(undefined == 1 && !hotlink_file_target(file) && !hotlink_pass_name(999));
  OK(hotlink_file_check(file));
  OK(hotlink_file_emit(file, "caller", HOTLINK_FORM_CLIF, &text));
  expect_text(text, "block0");
  OK(hotlink_file_emit_after(file, NULL, (const char *[]){pass}, 1, &text));
  expect_text(text, "@caller");
  FAILS(hotlink_file_emit(file, "callee", HOTLINK_FORM_READ, &text), UNDEFINED);
  hotlink_string_free(pass);
  hotlink_file_free(file);
  FAILS(hotlink_add_file(library, "missing.ll", NULL), IO);
  FAILS(hotlink_add_file(NULL, NULL, NULL), INVALID);

  uint32_t line, column;
  hotlink_error *error = hotlink_read_bytes(library, "bad.ll", "\n oops", 6, &file);
  assert(hotlink_error_position(error, &line, &column) && line == 2 && column == 2);
  FAILS(error, INVALID);
}

static const char WALKED[] = "function %walked(i64) {\n"
                             "  ss0 = explicit_slot 8\n"
                             "  sig0 = ()\n"
                             "block0(v0: i64):\n"
                             "  call_indirect sig0, v0(), stack_map=[i64 @ ss0+0]\n"
                             "  return\n"
                             "}\n";
static hotlink_engine *walked_engine;

static void walk(void) {
  hotlink_location where;
  uint32_t offset, size;
  assert(hotlink_engine_locate(walked_engine, __builtin_return_address(0), &where));
  assert(where.name_length == 6 && memcmp(where.name, "walked", 6) == 0 && !where.trap_code);
  assert(hotlink_stack_map_entry(where.stack_map, 0, &offset, &size) && size == 8);
  assert(offset + size <= hotlink_stack_map_frame_size(where.stack_map));
  assert(!hotlink_stack_map_entry(where.stack_map, 1, NULL, NULL));
}

static void note_tier(void *tier, const hotlink_explanation *explanation) {
  if (strcmp(explanation->name, "caller") == 0) *(hotlink_tier *)tier = explanation->tier;
}

static void compiled_code(hotlink_engine *engine, const hotlink_library *library) {
  hotlink_file *file;
  hotlink_preparation *preparation;
  const char *names[] = {"walked", "nowhere"};
  OK(hotlink_read_bytes(library, "walked.clif", WALKED, strlen(WALKED), &file));
  OK(hotlink_add(library, file, NULL));
  OK(hotlink_prepare(library, names, 1));
  OK(hotlink_prepare_all(library));
  OK(hotlink_prepare_in_background(library, names, 2, &preparation));
  while (!hotlink_preparation_is_finished(preparation)) continue;
  FAILS(hotlink_preparation_wait(preparation), UNDEFINED);
  hotlink_preparation_free(NULL);

  hotlink_symbol *walked = find(library, "walked"), *caller = find(library, "caller");
  walked_engine = engine;
  OK(hotlink_call(walked, NULL, &(hotlink_value){.type = HOTLINK_TYPE_POINTER, .pointer = (void *)walk}, 1, NULL));
  for (hotlink_tier tier = HOTLINK_TIER_FAST, one = 9, all = 9; tier <= HOTLINK_TIER_OPTIMISED; tier += 2) {
    OK(hotlink_symbol_pin_tier(caller, tier));
    run(library, "caller");
    OK(hotlink_symbol_explain(caller, note_tier, &one));
    OK(hotlink_engine_explain(engine, note_tier, &all));
    assert(one == tier && all == tier);
  }
  hotlink_symbol_free(walked);
  hotlink_symbol_free(caller);
}

/* A list node, and a template's argument that is an address. */
static hotlink_blob *list_types(void) {
  hotlink_types *types = hotlink_types_new();
  hotlink_type_id list = hotlink_types_reserve(types), next;
  OK(hotlink_types_add(types, &(hotlink_debug_type){.kind = HOTLINK_KIND_POINTER, .base = list}, &next));
  hotlink_debug_member members[] = {
      {.role = HOTLINK_ROLE_FIELD, .name = "next", .type = next},
      {.role = HOTLINK_ROLE_TEMPLATE_VALUE, .type = next, .form = HOTLINK_CONSTANT_ADDRESS, .text = "head"}};
  hotlink_debug_type node = {.name = "List", .size_bits = 64, .members = members, .member_count = 2};
  FAILS(hotlink_types_define(types, list, &node), INVALID);
  node.kind = HOTLINK_KIND_STRUCT;
  OK(hotlink_types_define(types, list, &node));
  hotlink_blob *blob;
  OK(hotlink_types_finish(types, &blob));
  return blob;
}

static void debug_types(const hotlink_engine *engine) {
  hotlink_types *unfinished = hotlink_types_new();
  hotlink_types_reserve(unfinished);
  FAILS(hotlink_types_finish(unfinished, NULL), INVALID);
  hotlink_types_free(hotlink_types_new());

  hotlink_blob *built = list_types(), *blob, *cut;
  char bytes[256];
  size_t size = hotlink_blob_write(built, bytes, sizeof bytes), memory;
  assert(size == hotlink_blob_write(built, NULL, 0));
  FAILS(hotlink_blob_read(bytes, size - 1, &blob), INVALID);
  OK(hotlink_blob_read(bytes, size, &blob));
  bytes[4]++;
  FAILS(hotlink_blob_read(bytes, size, NULL), UNSUPPORTED);
  expect_text(hotlink_blob_symbol(blob, 0), "head");
  assert(hotlink_blob_count(blob) == 2 && !hotlink_blob_symbol(blob, 1));

  hotlink_type_ref first[2], second[2], dangling = 99;
  hotlink_type_id id;
  OK(hotlink_engine_merge_types(engine, built, first));
  OK(hotlink_engine_merge_types(engine, blob, second));
  assert(!memcmp(first, second, sizeof first) && hotlink_engine_count_types(engine, &memory) == 2 && memory > 0);
  OK(hotlink_engine_extract_types(engine, &first[1], 1, HOTLINK_EXTENT_DECLARATIONS, &id, &cut));
  assert(id == 1 && hotlink_blob_count(cut) == 2 && !hotlink_blob_symbol(cut, 0));
  FAILS(hotlink_engine_extract_types(engine, &dangling, 1, HOTLINK_EXTENT_COMPLETE, NULL, NULL), INVALID);
  hotlink_blob_free(cut);
  hotlink_blob_free(blob);
  hotlink_blob_free(built);
}

static void descriptions(const hotlink_library *library) {
  static const char clif[] = "function %described() -> i32 {\n"
                             "  ss0 = explicit_slot 8\n"
                             "block0:\n"
                             "  @0001 v0 = iconst.i32 5\n"
                             "  @0001 return v0\n"
                             "}\n";
  hotlink_file *file;
  hotlink_blob *blob = list_types();
  hotlink_type_ref types[2];
  OK(hotlink_read_bytes(library, "described.clif", clif, sizeof clif - 1, &file));
  OK(hotlink_file_attach_types(file, blob, types));
  hotlink_blob_free(blob);

  hotlink_source_unit *unit;
  OK(hotlink_source_unit_new("/src", "list.toy", HOTLINK_LANGUAGE_C, "toy", 0, &unit));
  hotlink_subprogram function = {.unit = unit, .name = "described", .line = 3};
  for (uint32_t slot = 2; slot--;) {
    hotlink_description *description;
    hotlink_scope_id block, frame;
    hotlink_source_location call;
    OK(hotlink_description_new(&function, &description));
    hotlink_description_free(description);
    OK(hotlink_description_new(&function, &description));
    OK(hotlink_description_block(description, 0, NULL, &block));
    OK(hotlink_description_location(description, block, 4, 1, &call));
    OK(hotlink_description_inlined(description, &function, call, &frame));
    assert(block == 1 && call == 1 && frame == 2);
    hotlink_source_variable head = {.name = "head", .type = types[1], .scope = block, .slot = slot};
    OK(hotlink_description_variable(description, &head));
    expect(hotlink_file_describe_function(file, "described", description), slot ? HOTLINK_ERROR_INVALID : -1, __LINE__);
  }
  hotlink_source_unit_free(unit);
  OK(hotlink_add(library, file, NULL));
  assert(run(library, "described") == 5);
}

static const char STOPPING[] = "function %stopping(i64) {\n"
                               "  ss0 = explicit_slot 8\n"
                               "  sig0 = (i64, i64) system_v\n"
                               "block0(v0: i64):\n"
                               "  @0001 v2 = stack_addr.i64 ss0\n"
                               "  @0001 store v0, v2\n"
                               "  @0001 v1 = get_frame_pointer.i64\n"
                               "  @0002 call_indirect sig0, v0(v0, v1)\n"
                               "  @0001 return\n"
                               "}\n";
static char seen[128];

static void note_frame(void *context, const hotlink_source_frame *frame) {
  sprintf((char *)context + strlen(context), "%s %s/%s:%u; ", frame->function, frame->directory, frame->file, frame->line);
}

static void note_local(void *expected, const hotlink_local *local) {
  assert(!local->has_value && (!local->address || *(void *const *)local->address == expected));
  sprintf(seen + strlen(seen), "%s in %u%s; ", local->name, local->frame, local->address ? "" : " is gone");
}

static void stopped(void *itself, void *frame_pointer) {
  const char *call = (const char *)__builtin_return_address(0) - 1;
  OK(hotlink_engine_source_frames(walked_engine, call, note_frame, seen));
  OK(hotlink_engine_locals(walked_engine, call, frame_pointer, note_local, itself));
  OK(hotlink_engine_source_frames(walked_engine, seen, note_frame, seen));
  FAILS(hotlink_engine_locals(walked_engine, call, NULL, note_local, NULL), INVALID);
}

static void running_frames(void) {
  hotlink_options *options = hotlink_options_new();
  hotlink_options_set_debugger(options, true);
  walked_engine = hotlink_engine_new(options);
  const hotlink_library *library = hotlink_engine_main(walked_engine);
  hotlink_file *file;
  hotlink_source_unit *unit;
  hotlink_description *description;
  hotlink_scope_id frame;
  hotlink_source_location call;
  OK(hotlink_read_bytes(library, "stopping.clif", STOPPING, strlen(STOPPING), &file));
  OK(hotlink_source_unit_new("/src", "stop.toy", HOTLINK_LANGUAGE_C, "toy", 0, &unit));
  OK(hotlink_description_new(&(hotlink_subprogram){.unit = unit, .name = "outer"}, &description));
  OK(hotlink_description_location(description, 0, 4, 1, &call));
  OK(hotlink_description_inlined(description, &(hotlink_subprogram){.unit = unit, .name = "inner"}, call, &frame));
  OK(hotlink_description_location(description, frame, 9, 1, NULL));
  OK(hotlink_description_variable(description, &(hotlink_source_variable){.name = "kept"}));
  hotlink_source_variable lost = {.name = "lost", .scope = frame, .slot = HOTLINK_NO_SLOT};
  OK(hotlink_description_variable(description, &lost));
  OK(hotlink_file_describe_function(file, "stopping", description));
  OK(hotlink_add(library, file, NULL));

  hotlink_global global = {.unit = unit, .name = "seen", .type = 99};
  FAILS(hotlink_define_described_data(library, "seen", seen, &global, NULL), INVALID);
  global.type = 0;
  OK(hotlink_define_described_data(library, "seen", seen, &global, NULL));
  hotlink_source_unit_free(unit);

  hotlink_symbol *data = find(library, "seen"), *stopping = find(library, "stopping");
  OK(hotlink_call(stopping, NULL, &(hotlink_value){.type = HOTLINK_TYPE_POINTER, .pointer = (void *)stopped}, 1, NULL));
  const char *expected = "inner /src/stop.toy:9; outer /src/stop.toy:4; lost in 0 is gone; kept in 1; ";
  assert(strcmp(hotlink_symbol_address(data), expected) == 0);
  hotlink_symbol_free(data);
  hotlink_symbol_free(stopping);
  OK(hotlink_engine_shut_down(walked_engine));
}

static const char ONE_FIELD[] = "%state = type { i32 }\n"
                                "@state = global %state { i32 5 }\n"
                                "define i32 @get() { %v = load i32, ptr @state  ret i32 %v }";
static const char TWO_FIELDS[] = "%state = type { i32, i32 }\n"
                                 "@state = global %state { i32 1, i32 2 }\n"
                                 "define i32 @get() { %v = load i32, ptr getelementptr (i32, ptr @state, i64 1)\n"
                                 "                    ret i32 %v }";

static hotlink_file *read_text(const hotlink_library *library, const char *text) {
  hotlink_file *file;
  OK(hotlink_read_bytes(library, "edit.ll", text, strlen(text), &file));
  return file;
}

static hotlink_replacement *new_replacement(const hotlink_library *library) {
  hotlink_replacement *replacement;
  OK(hotlink_replacement_new(library, &replacement));
  return replacement;
}

static hotlink_replacement *new_version(const hotlink_library *library, const hotlink_module *module, const char *text) {
  hotlink_replacement *replacement = new_replacement(library);
  OK(hotlink_replacement_module(replacement, module, read_text(library, text)));
  return replacement;
}

static hotlink_error *move_field(void *context, const void *old, size_t old_size, void *value, size_t size) {
  assert(context == &released && old_size == 4 && size == 8 && *(int32_t *)value == 1);
  memcpy((char *)value + 4, old, 4);
  return NULL;
}

static void append_name(void *log, const char *name) { strcat(strcat(log, name), " "); }
static void note_after(void *log, const hotlink_error *error) { append_name(log, error ? "failed" : "done"); }
static hotlink_error *object_once(void *log) {
  bool is_first = !*(char *)log;
  append_name(log, "before");
  return is_first ? hotlink_error_new("not now") : NULL;
}

static void replacing_modules(const hotlink_library *library) {
  hotlink_module *module;
  OK(hotlink_add_text(library, "state.ll", ONE_FIELD, &module));
  hotlink_symbol *symbol = find(library, "get");
  int32_t (*get)(void) = (int32_t(*)(void))hotlink_symbol_address(symbol);
  assert(get() == 5);
  hotlink_error *refusal = hotlink_replacement_commit(new_version(library, module, TWO_FIELDS), NULL);
  assert(strstr(hotlink_error_message(refusal), "`state` has a new field 1") && get() == 5);
  FAILS(refusal, INCOMPATIBLE);

  char log[64] = "";
  hotlink_reloaded *reloaded;
  released = 0;
  for (int is_let = 0; is_let < 2; is_let++) {
    hotlink_replacement *replacement = new_version(library, module, TWO_FIELDS);
    OK(hotlink_replacement_migrate(replacement, "state", move_field, &released, release));
    OK(hotlink_replacement_before(replacement, object_once, log, NULL));
    OK(hotlink_replacement_after(replacement, note_after, log, NULL));
    expect(hotlink_replacement_commit(replacement, &reloaded), is_let ? -1 : HOTLINK_ERROR_CALLBACK, __LINE__);
    assert(get() == 5);
  }
  for (hotlink_fate fate = HOTLINK_FATE_CHANGED; fate <= HOTLINK_FATE_NOT_REINITIALISED; fate++)
    OK(hotlink_reloaded_names(reloaded, fate, append_name, log));
  assert(!strcmp(log, "before failed before done get state ") && released == 2);
  FAILS(hotlink_reloaded_names(reloaded, 99, append_name, log), INVALID);
  FAILS(hotlink_reloaded_module(reloaded, 0, NULL), INVALID);
  hotlink_reloaded_free(reloaded);

  hotlink_replacement *replacement = new_version(library, module, TWO_FIELDS);
  OK(hotlink_replacement_reset(replacement, "state"));
  OK(hotlink_replacement_commit(replacement, NULL));
  assert(get() == 2);
  hotlink_symbol_free(symbol);
  hotlink_module_free(module);
}

static void replacing_functions(const hotlink_library *library) {
  hotlink_replacement *replacement = new_replacement(library);
  OK(hotlink_replacement_add(replacement, read_text(library, CALLER)));
  OK(hotlink_replacement_require_definitions(replacement));
  FAILS(hotlink_replacement_commit(replacement, NULL), UNDEFINED);

  replacement = new_replacement(library);
  OK(hotlink_replacement_definitions(replacement, read_text(library, "define i32 @get() { ret i32 3 }")));
  OK(hotlink_replacement_commit(replacement, NULL));
  assert(run(library, "get") == 3);

  hotlink_reloaded *reloaded;
  hotlink_module *overlay;
  replacement = new_replacement(library);
  OK(hotlink_replacement_overlay(replacement, read_text(library, "define i32 @get() { ret i32 4 }")));
  OK(hotlink_replacement_commit(replacement, &reloaded));
  OK(hotlink_reloaded_module(reloaded, 0, &overlay));
  hotlink_reloaded_free(reloaded);
  assert(run(library, "get") == 4);

  for (int is_whole = 0; is_whole < 2; is_whole++) {
    replacement = new_replacement(library);
    OK(hotlink_replacement_remove(replacement, overlay));
    if (!is_whole) FAILS(hotlink_replacement_add(replacement, NULL), INVALID);
    expect(hotlink_replacement_commit(replacement, NULL), is_whole ? -1 : HOTLINK_ERROR_INVALID, __LINE__);
    assert(run(library, "get") == 4 - is_whole);
  }
  hotlink_module_free(overlay);
  hotlink_replacement_free(new_replacement(library));
}

static void reloading(void) {
  hotlink_options *options = hotlink_options_new();
  hotlink_options_set_reloadable(options, true);
  hotlink_engine *engine = hotlink_engine_new(options);
  replacing_modules(hotlink_engine_main(engine));
  replacing_functions(hotlink_engine_main(engine));
  OK(hotlink_engine_shut_down(engine));
}

static void resolve(void *asked, const hotlink_symbol_info *symbol, hotlink_resolution *resolution) {
  ++*(int *)asked;
  resolution->prevails = resolution->visible = !strcmp(symbol->name, "caller");
}

static void count_path(void *count, const char *path) { *(int *)count += path[0] == '/'; }
static void remove_path(void *count, const char *path) { *(int *)count += !remove(path); }

static hotlink_objects *compiled_objects(void) {
  const char *loser = "define weak i32 @callee() { ret i32 1 }", *other = "define i32 @other() { ret i32 2 }";
  hotlink_lto *lto = hotlink_lto_new(NULL);
  hotlink_file *file;
  hotlink_objects *objects;
  int asked = 0;
  bool defined = false;
  OK(hotlink_lto_wrap(lto, "absent"));
  FAILS(hotlink_lto_read_file(lto, "missing.bc", &file), IO);
  OK(hotlink_lto_read_bytes(lto, "caller.ll", CALLER, strlen(CALLER), &file));
  OK(hotlink_lto_add_resolved(lto, file, resolve, &asked));
  OK(hotlink_lto_read_bytes(lto, "loser.ll", loser, strlen(loser), &file));
  OK(hotlink_lto_add_resolved(lto, file, resolve, &asked));
  OK(hotlink_lto_read_bytes(lto, "other.ll", other, strlen(other), &file));
  OK(hotlink_lto_add(lto, file));
  OK(hotlink_lto_keep(lto, "absent"));
  OK(hotlink_lto_require(lto, "other", &defined));
  FAILS(hotlink_lto_keep_all(lto, 99), INVALID);
  OK(hotlink_lto_keep_all(lto, HOTLINK_KEEP_NAMED));
  OK(hotlink_lto_compile(lto, 2, false, &objects));
  assert(asked == 3 && defined);
  FAILS(hotlink_lto_compile(hotlink_lto_new(NULL), 0, false, NULL), INVALID);
  hotlink_lto_free(hotlink_lto_new(hotlink_options_new()));
  return objects;
}

static void object_files(void) {
  hotlink_objects *objects = compiled_objects();
  const void *bytes;
  size_t size;
  assert(!strcmp(hotlink_objects_file(objects, 1, &bytes, &size), "partition-1.o"));
  assert(size > 4 && !memcmp(bytes, "\177ELF", 4) && !hotlink_objects_file(objects, 2, NULL, NULL));
  assert(!strcmp(hotlink_objects_undefined(objects, 0), "callee") && !hotlink_objects_undefined(objects, 1));
  hotlink_statistics *statistics = hotlink_objects_statistics(objects);
  assert(hotlink_statistics_count(statistics, HOTLINK_COUNT_FUNCTIONS_COMPILED) == 2);
  hotlink_statistics_free(statistics);

  hotlink_work_folder *folder;
  int written = 0, made = 0, removed = 0;
  OK(hotlink_work_folder_new("work", &folder));
  expect_text(hotlink_work_folder_path(folder), "/work");
  OK(hotlink_work_folder_write(folder, objects, count_path, &written));
  OK(hotlink_work_folder_files(folder, count_path, &made));
  OK(hotlink_work_folder_release(folder, remove_path, &removed));
  assert(written == 2 && made == 3 && removed == 3);
  hotlink_work_folder_free(folder);
  OK(hotlink_work_folder_new(NULL, &folder));
  hotlink_work_folder_clean(folder);
  FAILS(hotlink_work_folder_write(folder, objects, NULL, NULL), INVALID);
  hotlink_work_folder_free(folder);
  hotlink_objects_free(objects);
}

int main(int argc, char **argv) {
  native_code();
  assert(hotlink_version() == HOTLINK_VERSION && strchr(hotlink_version_string(), '.'));
  expect_text(hotlink_demangle("_ZN4game4drawEi"), "game::draw(int)");
  options_and_statistics();
  running_frames();
  object_files();
  assert(cached_functions(true) == 0 && cached_functions(true) == 1);
  assert(cached_functions(false) == 0 && cached_functions(false) == 1);

  hotlink_engine *engine = hotlink_engine_new(NULL);
  const hotlink_library *library = hotlink_engine_main(engine);
  hotlink_engine_set_arguments(engine, argc, (const char *const *)argv);
  OK(hotlink_engine_run_constructors(engine));
  definitions(engine, library);
  calls(library);
  files(library);
  debug_types(engine);
  descriptions(library);
  compiled_code(engine, library);
  reloading();

  hotlink_symbol *survivor = find(library, "caller");
  OK(hotlink_engine_shut_down(engine));
  FAILS(hotlink_call(survivor, NULL, NULL, 0, NULL), REMOVED);
  hotlink_symbol_free(survivor);
}
