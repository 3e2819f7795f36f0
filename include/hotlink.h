/* Hotlink: an embeddable JIT that links LLVM bitcode, LLVM text and CLIF in memory, and compiles each function when it
 * is first called. Link with -lhotlink. docs/c-interface.md is the guide.
 *
 * - A function that can fail returns a hotlink_error, which the caller frees, or NULL on success. It then leaves its
 *   results unwritten.
 * - Results go through the last parameters. Pass NULL for one that you do not want.
 * - Strings end in a zero byte, and are copied.
 * - Each *_free takes NULL. Where a function can fail, a null handle or string is HOTLINK_ERROR_INVALID.
 * - Options, sessions, links, replacements, builders and a file that is being changed serve one thread at a time.
 *   Every other handle serves any number at once.
 * - A callback comes with a context, and with a release function or NULL. That is called once with the context, when
 *   the callback will not be called again, also if registering it failed. Both may be called on any thread.
 * - No Rust panic leaves this interface. No exception or longjmp may leave a callback or a checked call.
 * - Within one major version, nothing here changes or goes away. Enumerations may gain values. */

#ifndef HOTLINK_H
#define HOTLINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Version ---- */

/* The version of this header, as major * 1000000 + minor * 1000 + patch. */
#define HOTLINK_VERSION 1000

/* The version of the library, in the same form and as text. */
uint32_t hotlink_version(void);
const char *hotlink_version_string(void);

/* ---- Handles ---- */

typedef struct hotlink_error hotlink_error;
typedef struct hotlink_options hotlink_options;
/* A JIT. Many can live in one process, and none sees another's symbols. */
typedef struct hotlink_engine hotlink_engine;
/* A namespace of symbols. It belongs to its engine, and is never freed. */
typedef struct hotlink_library hotlink_library;
/* A module or a definition that has been added. */
typedef struct hotlink_module hotlink_module;
/* A file that has been read but not added. */
typedef struct hotlink_file hotlink_file;
/* A function or a variable that has been looked up. */
typedef struct hotlink_symbol hotlink_symbol;
typedef struct hotlink_session hotlink_session;
typedef struct hotlink_preparation hotlink_preparation;
typedef struct hotlink_pin hotlink_pin;
typedef struct hotlink_statistics hotlink_statistics;
typedef struct hotlink_stack_map hotlink_stack_map;

typedef void hotlink_release(void *context);

/* Frees a string that this interface has returned as `char *`. */
void hotlink_string_free(char *string);

/* A Rust or C++ name as its source spells it; any other name unchanged. */
char *hotlink_demangle(const char *name);

/* ---- Errors ---- */

typedef uint32_t hotlink_error_code;
enum {
  HOTLINK_ERROR_INTERNAL = 0,    /* Hotlink or Cranelift is at fault. */
  HOTLINK_ERROR_IO = 1,          /* A file or a shared library could not be opened. */
  HOTLINK_ERROR_INVALID = 2,     /* The input is damaged, or an argument is out of range. */
  HOTLINK_ERROR_UNSUPPORTED = 3, /* The input is valid, but uses something that Hotlink cannot run. */
  HOTLINK_ERROR_LIMIT = 4,       /* The input is larger or deeper than Hotlink allows. */
  HOTLINK_ERROR_UNDEFINED = 5,   /* Nothing defines a name that is needed. */
  HOTLINK_ERROR_DUPLICATE = 6,   /* A name is defined twice. */
  HOTLINK_ERROR_IN_USE = 7,      /* Other code depends on what would be removed or overridden. */
  HOTLINK_ERROR_MISMATCH = 8,    /* A symbol is not of the kind or the signature that was asked for. */
  HOTLINK_ERROR_CALLBACK = 9,    /* A callback of the host's failed. */
  HOTLINK_ERROR_REMOVED = 10,    /* The module was removed, or the engine shut down. */
  HOTLINK_ERROR_SYSTEM = 11,     /* The system refused memory or a thread. */
  HOTLINK_ERROR_INCOMPATIBLE = 12 /* A replacement would corrupt the running program. */
};

/* An error for a callback to return. */
hotlink_error *hotlink_error_new(const char *message);
hotlink_error_code hotlink_error_kind(const hotlink_error *error);
/* One line that names the file, the function and the cause. It lives as long as the error. */
const char *hotlink_error_message(const hotlink_error *error);
/* Whether the error has a place in a text module. Lines and columns count from 1. */
bool hotlink_error_position(const hotlink_error *error, uint32_t *line, uint32_t *column);
void hotlink_error_free(hotlink_error *error);

/* ---- Options ---- */

typedef uint32_t hotlink_tier;
enum {
  HOTLINK_TIER_FAST = 0,     /* Compiled cheaply, and never again. */
  HOTLINK_TIER_COUNTING = 1, /* Compiled cheaply, and optimised when hot. */
  HOTLINK_TIER_OPTIMISED = 2
};

typedef uint32_t hotlink_cpu;
enum { HOTLINK_CPU_HOST = 0, HOTLINK_CPU_BASELINE = 1, HOTLINK_CPU_X86_64_V2 = 2, HOTLINK_CPU_X86_64_V3 = 3 };

typedef uint32_t hotlink_backing;
enum {
  HOTLINK_BACKING_SHARED = 0, /* Placing code takes no system call. */
  HOTLINK_BACKING_PRIVATE = 1 /* A debugger can set breakpoints. */
};

/* The bounds on input, with their defaults. What is past one fails with HOTLINK_ERROR_LIMIT. See docs/limits.md. */
typedef uint32_t hotlink_limit;
enum {
  HOTLINK_LIMIT_FILE_BYTES = 0,    /* 4 GiB. */
  HOTLINK_LIMIT_SYMBOLS = 1,       /* 16,777,216 in one module. */
  HOTLINK_LIMIT_NESTING = 2,       /* 256 levels of a type or a constant. */
  HOTLINK_LIMIT_INTEGER_BITS = 3,  /* 131,072. */
  HOTLINK_LIMIT_VECTOR_LANES = 4,  /* 16,384. */
  HOTLINK_LIMIT_FUNCTION_SIZE = 5, /* 8,388,608 instructions, parameters and constants. */
  HOTLINK_LIMIT_EXPANSION = 6,     /* 400,000 instructions added to a function, besides 32 for each of its own. */
  HOTLINK_LIMIT_DATA_EXPANSION = 7 /* 256 MiB of a variable's initial value that its module does not spell out. */
};

typedef uint32_t hotlink_recovery;
enum {
  HOTLINK_RECOVERY_ABORT = 0,       /* Print the error and abort the process. */
  HOTLINK_RECOVERY_RETRY = 1,       /* The handler has defined what was missing. */
  HOTLINK_RECOVERY_CALL_INSTEAD = 2 /* This call goes to *instead, which may throw or longjmp. */
};

/* The errors and statistics that these get are only lent. */
typedef hotlink_recovery hotlink_failure_handler(void *context, const hotlink_error *error, void **instead);
typedef void hotlink_notice_handler(void *context, const hotlink_error *notice);
typedef void hotlink_report_handler(void *context, const hotlink_statistics *statistics);

/* The defaults, which suit most hosts. */
hotlink_options *hotlink_options_new(void);
/* Only for options that no engine has taken. */
void hotlink_options_free(hotlink_options *options);

/* x86-64 or aarch64 Linux. An engine for another architecture than the host's can check and print, but not run. */
hotlink_error *hotlink_options_set_target(hotlink_options *options, const char *triple);
/* Which instructions to use. Default: all that this processor has, and for hotlink_lto the baseline. */
hotlink_error *hotlink_options_set_cpu(hotlink_options *options, hotlink_cpu cpu);
/* What memory holds the code. Default: shared. */
hotlink_error *hotlink_options_set_backing(hotlink_options *options, hotlink_backing backing);
/* The tier that functions start in, unless they are optnone. Default: counting. */
hotlink_error *hotlink_options_set_tier(hotlink_options *options, hotlink_tier tier);
/* After how many calls, or turns of one of its loops, a function is hot. */
void hotlink_options_set_thresholds(hotlink_options *options, uint32_t calls, uint32_t loop_turns);
/* How many threads the engine may start. Default: one fewer than there are cores, but at least 1. */
void hotlink_options_set_worker_threads(hotlink_options *options, size_t count);
/* The address space to reserve for code and data, from 1 MiB up to the default of nearly 2 GiB. */
void hotlink_options_set_address_space(hotlink_options *options, size_t bytes);
/* Sets a limit to the value, or to the most that it can be. */
hotlink_error *hotlink_options_set_limit(hotlink_options *options, hotlink_limit limit, uint64_t value);
/* Whether the main library starts with hotlink_link_process. Default: true. */
void hotlink_options_set_process_symbols(hotlink_options *options, bool enabled);
/* Promises that nothing will be removed, and no function overridden once called. Default: false. */
void hotlink_options_set_sealed(hotlink_options *options, bool sealed);
/* Whether definitions can be replaced while the program runs. Default: false. */
void hotlink_options_set_reloadable(hotlink_options *options, bool reloadable);
/* Whether to check Hotlink's own passes. Modules are verified regardless. Default: false in a release build. */
void hotlink_options_set_verify(hotlink_options *options, bool enabled);
/* Whether to keep the scopes, variables and types of compiled code, and not only its lines. Default: false. */
void hotlink_options_set_debug_info(hotlink_options *options, bool enabled);
/* Whether gdb and lldb can debug the code. Functions are then compiled before they are called. Default: false. */
void hotlink_options_set_debugger(hotlink_options *options, bool enabled);
/* Whether a debugger is waiting to hear of JIT code. It takes no system call. */
bool hotlink_is_debugger_listening(void);
/* Whether to name compiled functions in /tmp/perf-PID.map, for `perf report`. Default: false. */
void hotlink_options_set_perf_map(hotlink_options *options, bool enabled);
/* Writes compiled functions with their lines to jit-PID.dump in this folder, for `perf inject --jit`. */
hotlink_error *hotlink_options_set_jitdump(hotlink_options *options, const char *folder);
/* Whether statistics include the time of each pass. Default: false. */
void hotlink_options_set_time_passes(hotlink_options *options, bool enabled);
/* Decides what a raw call does if it reaches a function that is undefined or cannot be compiled. Default: abort. */
void hotlink_options_on_failure(hotlink_options *options, hotlink_failure_handler *handler, void *context,
                                hotlink_release *release);
/* Hears of each fault that the engine works around. Default: a line on stderr. With NULL, nobody does. */
void hotlink_options_on_notice(hotlink_options *options, hotlink_notice_handler *handler, void *context,
                               hotlink_release *release);
/* Gets the final statistics, after the destructors have run. */
void hotlink_options_on_shutdown(hotlink_options *options, hotlink_report_handler *handler, void *context,
                                 hotlink_release *release);

/* ---- Engines ---- */

/* Takes the options over. NULL means the defaults. */
hotlink_engine *hotlink_engine_new(hotlink_options *options);
/* Stops the threads, runs the destructors, delivers the report and frees the engine, also if it returns a destructor's
 * error. Symbols, modules, files and sessions that outlive it give errors, and must still be freed. */
hotlink_error *hotlink_engine_shut_down(hotlink_engine *engine);

/* The library that every engine starts with, named "main". */
const hotlink_library *hotlink_engine_main(const hotlink_engine *engine);
/* Makes an empty library. It sees nothing else, not even the process, until it is told to. */
hotlink_error *hotlink_engine_new_library(const hotlink_engine *engine, const char *name,
                                          const hotlink_library **library);
/* The library with this name, or NULL. */
const hotlink_library *hotlink_engine_library(const hotlink_engine *engine, const char *name);

/* Runs the constructors of new modules. Every lookup does this first. */
hotlink_error *hotlink_engine_run_constructors(const hotlink_engine *engine);
/* Sets what constructors get. The arguments are not copied. */
void hotlink_engine_set_arguments(const hotlink_engine *engine, int argc, const char *const *argv);

/* Frees removed and replaced code, except what a checked call or a pin that began earlier may reach. The caller
 * vouches that nothing else uses it: no raw call, suspended coroutine, jmp_buf or kept pointer. */
void hotlink_engine_reclaim(const hotlink_engine *engine);
/* Keeps what is in use now from being reclaimed. It must be freed before the engine shuts down. */
hotlink_pin *hotlink_engine_pin(const hotlink_engine *engine);
void hotlink_pin_free(hotlink_pin *pin);

/* ---- The cache ----
 *
 * There is none by default. Whoever can write to a cache can run code in every process that reads it. */

/* Keeps compiled code in a folder of at most `limit` bytes, or with 0 of 1 GiB. */
hotlink_error *hotlink_options_set_cache(hotlink_options *options, const char *path, uint64_t limit);

typedef struct hotlink_buffer hotlink_buffer;
hotlink_error *hotlink_buffer_append(hotlink_buffer *buffer, const void *bytes, size_t size);

/* A key has 32 bytes. These return false after a failure, which costs only a compile. They must not use the engine. */

/* Appends all that is under the key, which may be nothing, to the buffer. */
typedef bool hotlink_cache_load(void *context, const uint8_t *key, hotlink_buffer *buffer);
/* Adds to the end of what is under the key, or replaces it. */
typedef bool hotlink_cache_write(void *context, const uint8_t *key, const void *bytes, size_t size, bool append);
/* Keeps compiled code in a store of the host's. */
hotlink_error *hotlink_options_set_cache_store(hotlink_options *options, hotlink_cache_load *load,
                                               hotlink_cache_write *write, void *context, hotlink_release *release);

/* Optimises what is hot, for the next run. Shutting down does the same. */
void hotlink_engine_flush_cache(const hotlink_engine *engine);

/* ---- Native code for what the engine cannot compile ---- */

/* It lives until the hook returns. */
typedef struct hotlink_native_request {
  const char *module;
  /* The whole module, as the bitcode or the text that it was read from. */
  const void *ir;
  size_t ir_size;
  /* The module's `module asm` text. */
  const char *assembly;
  /* The function that is wanted, or NULL if it is the assembly. */
  const char *function;
  /* What the engine lacks. */
  const char *cause;
  const char *target;
} hotlink_native_request;

/* Appends an ELF object that defines what is wanted to the buffer. It may hold the whole module, compiled with a section
 * for each function and variable and without LLVM's optimisations. It may be called on any thread. */
typedef hotlink_error *hotlink_native_hook(void *context, const hotlink_native_request *request, hotlink_buffer *object);
hotlink_error *hotlink_options_set_native_code(hotlink_options *options, hotlink_native_hook *hook, void *context,
                                               hotlink_release *release);

/* ---- Types and values ---- */

typedef uint32_t hotlink_type;
enum {
  HOTLINK_TYPE_VOID = 0,
  HOTLINK_TYPE_BOOL = 1,
  HOTLINK_TYPE_I8 = 2,
  HOTLINK_TYPE_I16 = 3,
  HOTLINK_TYPE_I32 = 4,
  HOTLINK_TYPE_I64 = 5,
  HOTLINK_TYPE_I128 = 6,
  HOTLINK_TYPE_F32 = 7,
  HOTLINK_TYPE_F64 = 8,
  HOTLINK_TYPE_POINTER = 9,
  HOTLINK_TYPE_OTHER = 10 /* A struct, a vector and the like. Only a raw call can pass it. */
};

typedef struct hotlink_signature {
  hotlink_type result;
  const hotlink_type *params;
  size_t param_count;
  bool variadic;
  bool special; /* It has another calling convention than C's. */
} hotlink_signature;

/* A scalar. Only the fields for its type count. */
typedef struct hotlink_value {
  hotlink_type type;
  int64_t integer; /* Sign-extended; 0 or 1 for a bool; the low half of an i128. */
  int64_t high;    /* The high half of an i128. */
  double real;
  void *pointer;
} hotlink_value;

/* ---- Giving names a meaning ----
 *
 * A name is sought among the definitions of a library, and then of those in its search order. If none has it, each of
 * them in turn tries its archives, its shared libraries, the process and its generators. What fails changes nothing. */

char *hotlink_library_name(const hotlink_library *library);
/* Sets the libraries that are searched after this one. They do not show it their hidden symbols. */
hotlink_error *hotlink_set_search_order(const hotlink_library *library, const hotlink_library *const *order,
                                        size_t count);
/* As a native linker's --wrap: in modules that are added later, undefined references to `name` mean __wrap_NAME, and
 * those to __real_NAME mean `name`. */
hotlink_error *hotlink_wrap(const hotlink_library *library, const char *name);

/* Adds bitcode, LLVM or CLIF text, an ELF object, or an archive. Its content tells which. Messages call it `name`. */
hotlink_error *hotlink_add_file(const hotlink_library *library, const char *path, hotlink_module **module);
hotlink_error *hotlink_add_bytes(const hotlink_library *library, const char *name, const void *bytes, size_t size,
                                 hotlink_module **module);
hotlink_error *hotlink_add_text(const hotlink_library *library, const char *name, const char *text,
                                hotlink_module **module);
/* Adds a file that has been read, and frees it, also after a failure. */
hotlink_error *hotlink_add(const hotlink_library *library, hotlink_file *file, hotlink_module **module);

/* Defines a name as the host's function or data. A function's signature, if not NULL, is what lookups check. */
hotlink_error *hotlink_define(const hotlink_library *library, const char *name, const void *address,
                              const hotlink_signature *signature, hotlink_module **module);
/* Defines a name as whatever `target` means in `from`, which may be the same library. */
hotlink_error *hotlink_reexport(const hotlink_library *library, const char *name, const hotlink_library *from,
                                const char *target, hotlink_module **module);

/* Callbacks may use the engine freely. The library that they get is lent until they return. */

/* Must define `name` in `library`, in any way. After an error, the next call tries again. */
typedef hotlink_error *hotlink_lazy_body(void *context, const hotlink_library *library, const char *name);
/* Declares a function that has an address at once, and whose body is asked for on its first call. */
hotlink_error *hotlink_define_lazy(const hotlink_library *library, const char *name, hotlink_lazy_body *body,
                                   void *context, hotlink_release *release, hotlink_module **module);

/* May define `name` in `library`, or set *address, or do nothing if the name is not one of its own. */
typedef hotlink_error *hotlink_generator(void *context, const hotlink_library *library, const char *name,
                                         void **address);
/* Has the generator asked for each name that nothing else defines. */
hotlink_error *hotlink_add_generator(const hotlink_library *library, hotlink_generator *generator, void *context,
                                     hotlink_release *release);

typedef bool hotlink_filter(void *context, const char *name);
/* Lets the library use the symbols of the process and of the C and C++ runtime libraries: those that the filter allows,
 * or all if it is NULL. */
hotlink_error *hotlink_link_process(const hotlink_library *library, hotlink_filter *filter, void *context,
                                    hotlink_release *release);
/* Opens a shared library, as dlopen finds it, for this library alone. */
hotlink_error *hotlink_link_shared(const hotlink_library *library, const char *path);
/* Whether the library has C++ code and replaces malloc or operator new. The shared C++ runtime cannot see that, so add
 * libstdc++.a before anything runs. Without it, what might mix two allocators is refused. */
hotlink_error *hotlink_needs_static_cxx_runtime(const hotlink_library *library, bool *needs);

/* Runs the module's destructors and takes its definitions away. It is refused while another module holds the address
 * of one of its variables. If a destructor fails, that is returned, but the module is removed all the same. */
hotlink_error *hotlink_module_remove(const hotlink_module *module);
/* Frees the handle, and leaves the module in place. */
void hotlink_module_free(hotlink_module *module);

/* Starts a series of entries in LLVM text that reads as one module, as in a REPL. Messages call them `name`. */
hotlink_error *hotlink_session_new(const hotlink_library *library, const char *name, hotlink_session **session);
/* Adds whole definitions, which may use earlier ones without declaring them. *module is NULL if none is a symbol's.
 * In a reloadable engine, each replaces the library's earlier definition of its name, as a replacement does. */
hotlink_error *hotlink_session_enter(hotlink_session *session, const char *text, hotlink_module **module);
/* Takes back the last entry that succeeded. What it replaced comes back. */
hotlink_error *hotlink_session_undo(hotlink_session *session);
void hotlink_session_free(hotlink_session *session);
/* Whether LLVM text stops in the middle of a definition, so that a prompt should ask for another line. */
bool hotlink_is_unfinished(const char *text);

/* ---- Looking up and calling ---- */

/* Whether a name means anything. Nothing is compiled or run, but archives and generators are asked. */
hotlink_error *hotlink_contains(const hotlink_library *library, const char *name, bool *found);
/* Finds a symbol, after running the constructors of new modules. A function is not compiled until it is called. With a
 * signature, it must be a function of that type, or one whose definition states none. */
hotlink_error *hotlink_lookup(const hotlink_library *library, const char *name, const hotlink_signature *signature,
                              hotlink_symbol **symbol);
/* Valid for as long as the definition, or for a function this handle, exists. A call of it is a raw call. */
void *hotlink_symbol_address(const hotlink_symbol *symbol);
/* The signature that its definition states, or NULL. It lives as long as the handle. A variable is an error. */
hotlink_error *hotlink_symbol_signature(const hotlink_symbol *symbol, const hotlink_signature **signature);
/* Has the function compiled at this tier from its next call on. */
hotlink_error *hotlink_symbol_pin_tier(const hotlink_symbol *symbol, hotlink_tier tier);
void hotlink_symbol_free(hotlink_symbol *symbol);

/* Makes a checked call. If it reaches a function that is undefined or cannot be compiled, the frames between are
 * abandoned as by longjmp, and that error is returned. The signature may be NULL if the definition states one. */
hotlink_error *hotlink_call(const hotlink_symbol *symbol, const hotlink_signature *signature,
                            const hotlink_value *arguments, size_t count, hotlink_value *result);
typedef void hotlink_action(void *context);
/* Runs an action that makes raw calls, as one checked call. */
hotlink_error *hotlink_checked(const hotlink_library *library, hotlink_action *action, void *context);

/* Compiles these symbols and all that they reach, so that calling them never stops for the compiler. */
hotlink_error *hotlink_prepare(const hotlink_library *library, const char *const *names, size_t count);
hotlink_error *hotlink_prepare_all(const hotlink_library *library);
hotlink_error *hotlink_prepare_in_background(const hotlink_library *library, const char *const *names, size_t count,
                                             hotlink_preparation **preparation);
bool hotlink_preparation_is_finished(const hotlink_preparation *preparation);
/* Waits for its first error or its end, and frees it. */
hotlink_error *hotlink_preparation_wait(hotlink_preparation *preparation);
/* Frees it, and lets the work go on. */
void hotlink_preparation_free(hotlink_preparation *preparation);

/* ---- Files that have not been added ---- */

typedef uint32_t hotlink_symbol_kind;
enum {
  HOTLINK_SYMBOL_FUNCTION = 0,
  HOTLINK_SYMBOL_VARIABLE = 1,
  HOTLINK_SYMBOL_THREAD_LOCAL = 2,
  HOTLINK_SYMBOL_ALIAS = 3
};

typedef struct hotlink_symbol_info {
  const char *name;
  hotlink_symbol_kind kind;
  bool defined;
  bool local;  /* Only its own module can refer to it. */
  bool weak;   /* It may be overridden or, if it is not defined, be missing. */
  bool hidden; /* Other libraries do not see it. */
} hotlink_symbol_info;

typedef uint32_t hotlink_form;
enum {
  HOTLINK_FORM_READ = 0,       /* LLVM text, as it was read. */
  HOTLINK_FORM_SIMPLIFIED = 1, /* LLVM text in the simplified subset. */
  HOTLINK_FORM_CLIF = 2,
  HOTLINK_FORM_ASSEMBLY = 3
};

hotlink_error *hotlink_read_file(const hotlink_library *library, const char *path, hotlink_file **file);
hotlink_error *hotlink_read_bytes(const hotlink_library *library, const char *name, const void *bytes, size_t size,
                                  hotlink_file **file);
/* The triple that it was built for, or NULL if it does not say. */
char *hotlink_file_target(const hotlink_file *file);
typedef void hotlink_symbol_visitor(void *context, const hotlink_symbol_info *symbol);
/* Lends each of its symbols, defined and undefined, to the visitor. */
hotlink_error *hotlink_file_symbols(const hotlink_file *file, hotlink_symbol_visitor *visitor, void *context);
/* Decodes, verifies and compiles every body. Names need not be defined, and nothing runs. */
hotlink_error *hotlink_file_check(const hotlink_file *file);
/* Prints one function, or with NULL the whole file. */
hotlink_error *hotlink_file_emit(const hotlink_file *file, const char *function, hotlink_form form, char **text);
/* The same, as LLVM text after only these passes. */
hotlink_error *hotlink_file_emit_after(const hotlink_file *file, const char *function, const char *const *passes,
                                       size_t count, char **text);
/* The name of each pass in turn, and then NULL. */
char *hotlink_pass_name(size_t index);
void hotlink_file_free(hotlink_file *file);

/* ---- Link-time optimisation to object files ----
 *
 * Modules are optimised together, and compiled to ELF objects that need no part of Hotlink. Whatever is not kept is
 * internalised, and dropped if it is dead. docs/building.md is the guide. A link serves one thread at a time.
 *
 * Each function that takes a file frees it, also after a failure. */

typedef struct hotlink_lto hotlink_lto;
/* The result: the partitions, and the native objects and archive members among the inputs. */
typedef struct hotlink_objects hotlink_objects;

/* Frees the options, which may be NULL. The code is for HOTLINK_CPU_BASELINE unless they say otherwise. */
hotlink_lto *hotlink_lto_new(hotlink_options *options);
/* Reads the index of a file for this link. hotlink_file_symbols lists its symbols. */
hotlink_error *hotlink_lto_read_file(const hotlink_lto *lto, const char *path, hotlink_file **file);
hotlink_error *hotlink_lto_read_bytes(const hotlink_lto *lto, const char *name, const void *bytes, size_t size,
                                      hotlink_file **file);
/* Does what a linker's --wrap does, before any file is added. The final link must be given that option too. */
hotlink_error *hotlink_lto_wrap(hotlink_lto *lto, const char *name);
/* Adds a module, a native object or an archive, under a linker's usual rules. */
hotlink_error *hotlink_lto_add(hotlink_lto *lto, hotlink_file *file);

typedef struct hotlink_resolution {
  bool prevails; /* This definition is the one that counts. Otherwise it is left out. */
  bool visible;  /* Something outside the modules uses or defines the name. */
} hotlink_resolution;
/* Fills in the resolution, whose fields are false at first. */
typedef void hotlink_resolver(void *context, const hotlink_symbol_info *symbol, hotlink_resolution *resolution);
/* Adds a module, and asks the resolver about each of its symbols that is not local. */
hotlink_error *hotlink_lto_add_resolved(hotlink_lto *lto, hotlink_file *file, hotlink_resolver *resolver,
                                        void *context);

typedef uint32_t hotlink_keep;
enum {
  HOTLINK_KEEP_NAMED = 0,    /* Only what is named: the default. */
  HOTLINK_KEEP_EXPORTED = 1, /* Also all that is neither local nor hidden. */
  HOTLINK_KEEP_ALL = 2       /* Also all that is not local. */
};

/* Says that something outside the modules uses or defines the name, so that its definition stays visible. */
hotlink_error *hotlink_lto_keep(hotlink_lto *lto, const char *name);
/* The same, and takes the member that defines it from the archives added so far. */
hotlink_error *hotlink_lto_require(hotlink_lto *lto, const char *name, bool *defined);
hotlink_error *hotlink_lto_keep_all(hotlink_lto *lto, hotlink_keep keep);
/* Compiles all that is live into this many objects, writes no file, and frees the link. With `stages`, the result also
 * has each partition's text at each stage, for hotlink_work_folder_write. */
hotlink_error *hotlink_lto_compile(hotlink_lto *lto, size_t partitions, bool stages, hotlink_objects **objects);
void hotlink_lto_free(hotlink_lto *lto);

/* The name and contents of each object in link order, and then NULL. They last as long as `objects`. */
const char *hotlink_objects_file(const hotlink_objects *objects, size_t index, const void **bytes, size_t *size);
/* Each name that the objects need from elsewhere, and then NULL. */
const char *hotlink_objects_undefined(const hotlink_objects *objects, size_t index);
hotlink_statistics *hotlink_objects_statistics(const hotlink_objects *objects);
void hotlink_objects_free(hotlink_objects *objects);

/* A folder for intermediate files. It never overwrites or removes what it has not made. */
typedef struct hotlink_work_folder hotlink_work_folder;
/* Borrows an absolute path. Where one is asked for, it may be NULL. */
typedef void hotlink_path_visitor(void *context, const char *path);

/* The folder at `path`, which is made if need be; with NULL, a new temporary one. */
hotlink_error *hotlink_work_folder_new(const char *path, hotlink_work_folder **folder);
char *hotlink_work_folder_path(const hotlink_work_folder *folder);
/* Writes the objects and their stages. The visitor gets the objects' paths, in link order. */
hotlink_error *hotlink_work_folder_write(const hotlink_work_folder *folder, const hotlink_objects *objects,
                                         hotlink_path_visitor *visitor, void *context);
/* Lists the files and folders that it has made, in an order in which they can be removed. */
hotlink_error *hotlink_work_folder_files(const hotlink_work_folder *folder, hotlink_path_visitor *visitor,
                                         void *context);
/* The same, and leaves them for the caller to keep or remove. It takes no more files. */
hotlink_error *hotlink_work_folder_release(const hotlink_work_folder *folder, hotlink_path_visitor *visitor,
                                           void *context);
/* Removes what it has made, unless that was released. Another thread may be writing, but a signal handler must not call
 * this. */
void hotlink_work_folder_clean(const hotlink_work_folder *folder);
/* Cleans it too. */
void hotlink_work_folder_free(hotlink_work_folder *folder);

/* ---- Hot reload ----
 *
 * A replacement collects changes, which its commit makes together or not at all. docs/reloading.md says what survives,
 * and what is refused. It serves one thread at a time, and its callbacks run on the thread that commits it.
 *
 * Each function that takes a file frees it, also after a failure. A step that fails also fails the commit. */

typedef struct hotlink_replacement hotlink_replacement;
/* What a replacement did. It keeps the old modules' files in memory. */
typedef struct hotlink_reloaded hotlink_reloaded;

/* The engine must be reloadable. New modules go to `library`. */
hotlink_error *hotlink_replacement_new(const hotlink_library *library, hotlink_replacement **replacement);
/* Makes the file the new version of a module, whose handle stays valid. */
hotlink_error *hotlink_replacement_module(hotlink_replacement *replacement, const hotlink_module *module,
                                          hotlink_file *file);
/* Has each exported definition of the file take the place of the one of its name, wherever that is, or be added. This
 * is how to replace one function. */
hotlink_error *hotlink_replacement_definitions(hotlink_replacement *replacement, hotlink_file *file);
/* The same, but the definitions that it replaces come back when a later replacement removes it. */
hotlink_error *hotlink_replacement_overlay(hotlink_replacement *replacement, hotlink_file *file);
/* Adds or removes a module. Definitions may move between the modules of a replacement, and keep their values. */
hotlink_error *hotlink_replacement_add(hotlink_replacement *replacement, hotlink_file *file);
hotlink_error *hotlink_replacement_remove(hotlink_replacement *replacement, const hotlink_module *module);
/* Refuses the replacement if it newly refers to a name that nothing defines. By default that fails when it is needed. */
hotlink_error *hotlink_replacement_require_definitions(hotlink_replacement *replacement);

/* Gives a variable its initial value, in place of the one that it has. The name may be demangled. */
hotlink_error *hotlink_replacement_reset(hotlink_replacement *replacement, const char *name);
/* `value` starts as the new initial value. A field of it that is to hold an address gets that if it is left alone. An
 * error stops the replacement. It is called again if the program overtakes the replacement. */
typedef hotlink_error *hotlink_migration(void *context, const void *old, size_t old_size, void *value, size_t size);
/* Has the migration make the new value of a variable from a copy of its old one, if it is in use. */
hotlink_error *hotlink_replacement_migrate(hotlink_replacement *replacement, const char *name,
                                           hotlink_migration *migration, void *context, hotlink_release *release);

/* Runs once the replacement has passed its checks, and before any migration or change. An error stops it. */
typedef hotlink_error *hotlink_before_hook(void *context);
hotlink_error *hotlink_replacement_before(hotlink_replacement *replacement, hotlink_before_hook *hook, void *context,
                                          hotlink_release *release);
/* Runs last, if the replacement got as far as the hooks before. The error is lent, and NULL on success. */
typedef void hotlink_after_hook(void *context, const hotlink_error *error);
hotlink_error *hotlink_replacement_after(hotlink_replacement *replacement, hotlink_after_hook *hook, void *context,
                                         hotlink_release *release);

/* Makes the changes, runs new constructors, and frees the replacement, also after a failure. The program is then as it
 * was. A refusal is HOTLINK_ERROR_INCOMPATIBLE. */
hotlink_error *hotlink_replacement_commit(hotlink_replacement *replacement, hotlink_reloaded **reloaded);
/* Only for a replacement that is not committed. */
void hotlink_replacement_free(hotlink_replacement *replacement);

typedef uint32_t hotlink_fate;
enum {
  HOTLINK_FATE_CHANGED = 0,          /* Functions and constants that differ, and variables that got another value. */
  HOTLINK_FATE_KEPT = 1,             /* Those that are as they were. */
  HOTLINK_FATE_ADDED = 2,
  HOTLINK_FATE_REMOVED = 3,
  HOTLINK_FATE_RECOMPILED = 4,       /* Functions that did not change, but had inlined or folded something that did. */
  HOTLINK_FATE_RESTORED = 5,         /* What an earlier replacement removed, back at its address and with its value. */
  HOTLINK_FATE_STILL_RUNNING = 6,    /* Changed functions whose old body an open call may not leave, such as main. */
  HOTLINK_FATE_NOT_REINITIALISED = 7 /* Variables that kept their values although their initial ones changed. */
};
typedef void hotlink_name_visitor(void *context, const char *name);
/* Lends the linker name of each definition with this fate to the visitor, in sorted order. */
hotlink_error *hotlink_reloaded_names(const hotlink_reloaded *reloaded, hotlink_fate fate,
                                      hotlink_name_visitor *visitor, void *context);
/* A new handle for one of the files that were given as definitions, as an overlay or to add, counted from 0. */
hotlink_error *hotlink_reloaded_module(const hotlink_reloaded *reloaded, size_t index, hotlink_module **module);
void hotlink_reloaded_free(hotlink_reloaded *reloaded);

/* ---- Debug types ----
 *
 * docs/type-blobs.md says what each kind, role, field and flag means. Start from a zeroed structure: a null string is
 * an empty one, and the type 0 is none, or void. Builders serve one thread at a time. */

typedef struct hotlink_types hotlink_types;
/* Types, macros and imports in a compact, versioned format. */
typedef struct hotlink_blob hotlink_blob;
/* A type in a builder, and in the blob that it makes. These count from 1. */
typedef uint32_t hotlink_type_id;
/* A type in an engine's store. Equal references are the same type. */
typedef uint32_t hotlink_type_ref;

typedef uint32_t hotlink_debug_kind;
enum {
  HOTLINK_KIND_BASE = 1,
  HOTLINK_KIND_UNSPECIFIED = 2,
  HOTLINK_KIND_POINTER = 3,
  HOTLINK_KIND_REFERENCE = 4,
  HOTLINK_KIND_RVALUE_REFERENCE = 5,
  HOTLINK_KIND_MEMBER_POINTER = 6,
  HOTLINK_KIND_CONST = 7,
  HOTLINK_KIND_VOLATILE = 8,
  HOTLINK_KIND_RESTRICT = 9,
  HOTLINK_KIND_ATOMIC = 10,
  HOTLINK_KIND_TYPEDEF = 11,
  HOTLINK_KIND_ARRAY = 12,
  HOTLINK_KIND_VECTOR = 13,
  HOTLINK_KIND_ENUM = 14,
  HOTLINK_KIND_FUNCTION = 15,
  HOTLINK_KIND_STRUCT = 16,
  HOTLINK_KIND_CLASS = 17,
  HOTLINK_KIND_UNION = 18,
  HOTLINK_KIND_NAMESPACE = 19,
  HOTLINK_KIND_SUBPROGRAM = 20,
  HOTLINK_KIND_VARIABLE = 21,
  HOTLINK_KIND_ENVIRONMENT = 22
};

typedef uint32_t hotlink_member_role;
enum {
  HOTLINK_ROLE_FIELD = 1,
  HOTLINK_ROLE_STATIC = 2,
  HOTLINK_ROLE_METHOD = 3,
  HOTLINK_ROLE_INHERITANCE = 4,
  HOTLINK_ROLE_DISCRIMINANT = 5,
  HOTLINK_ROLE_VARIANT = 6,
  HOTLINK_ROLE_ENUMERATOR = 7,
  HOTLINK_ROLE_DIMENSION = 8,
  HOTLINK_ROLE_PARAMETER = 9,
  HOTLINK_ROLE_TEMPLATE_TYPE = 10,
  HOTLINK_ROLE_TEMPLATE_VALUE = 11,
  HOTLINK_ROLE_TEMPLATE_TEMPLATE = 12,
  HOTLINK_ROLE_TEMPLATE_PACK = 13,
  HOTLINK_ROLE_FRIEND = 14,
  HOTLINK_ROLE_NESTED = 15,
  HOTLINK_ROLE_DEFINE = 16,
  HOTLINK_ROLE_UNDEFINE = 17,
  HOTLINK_ROLE_INCLUDE = 18,
  HOTLINK_ROLE_END_INCLUDE = 19,
  HOTLINK_ROLE_IMPORT_ALL = 20,
  HOTLINK_ROLE_IMPORT = 21
};

typedef uint32_t hotlink_debug_encoding;
enum {
  HOTLINK_ENCODING_BOOLEAN = 1,
  HOTLINK_ENCODING_SIGNED = 2,
  HOTLINK_ENCODING_UNSIGNED = 3,
  HOTLINK_ENCODING_SIGNED_CHAR = 4,
  HOTLINK_ENCODING_UNSIGNED_CHAR = 5,
  HOTLINK_ENCODING_UNICODE = 6,
  HOTLINK_ENCODING_FLOAT = 7,
  HOTLINK_ENCODING_COMPLEX_FLOAT = 8,
  HOTLINK_ENCODING_COMPLEX_INTEGER = 9,
  HOTLINK_ENCODING_DECIMAL_FLOAT = 10,
  HOTLINK_ENCODING_ADDRESS = 11
};

typedef uint32_t hotlink_debug_flags;
enum {
  HOTLINK_FLAG_DECLARATION = 1 << 0,
  HOTLINK_FLAG_ARTIFICIAL = 1 << 1,
  HOTLINK_FLAG_PUBLIC = 1 << 2,
  HOTLINK_FLAG_PROTECTED = 1 << 3,
  HOTLINK_FLAG_PRIVATE = 1 << 4,
  HOTLINK_FLAG_BIT_FIELD = 1 << 5,
  HOTLINK_FLAG_PROTOTYPED = 1 << 6,
  HOTLINK_FLAG_EXTERNAL = 1 << 7,
  HOTLINK_FLAG_VIRTUAL = 1 << 8,
  HOTLINK_FLAG_PURE = 1 << 9,
  HOTLINK_FLAG_PASS_BY_VALUE = 1 << 10,
  HOTLINK_FLAG_PASS_BY_REFERENCE = 1 << 11,
  HOTLINK_FLAG_VARIADIC = 1 << 12,
  HOTLINK_FLAG_SCOPED = 1 << 13,
  HOTLINK_FLAG_EXPORTS_MEMBERS = 1 << 14,
  HOTLINK_FLAG_EXPLICIT = 1 << 15,
  HOTLINK_FLAG_LVALUE_THIS = 1 << 16,
  HOTLINK_FLAG_RVALUE_THIS = 1 << 17,
  HOTLINK_FLAG_NO_RETURN = 1 << 18,
  HOTLINK_FLAG_DELETED = 1 << 19,
  HOTLINK_FLAG_DEFAULT = 1 << 20,
  HOTLINK_FLAG_IN_PACK = 1 << 21,
  HOTLINK_FLAG_OBJECT_POINTER = 1 << 22,
  HOTLINK_FLAG_MAIN = 1 << 23
};

typedef uint32_t hotlink_constant_form;
enum {
  HOTLINK_CONSTANT_NONE = 0,
  HOTLINK_CONSTANT_SIGNED = 1,     /* `value`, as an int64_t. */
  HOTLINK_CONSTANT_UNSIGNED = 2,   /* `value`, with `value_high` above it. */
  HOTLINK_CONSTANT_TEXT = 3,       /* `text`. */
  HOTLINK_CONSTANT_ADDRESS = 4,    /* The address of the symbol `text`. */
  HOTLINK_CONSTANT_VARIABLE = 5,   /* What the local variable `text` holds. */
  HOTLINK_CONSTANT_SIGNED_WIDE = 6 /* `value`, with `value_high` above it, in two's complement. */
};

typedef struct hotlink_debug_member {
  hotlink_member_role role;
  hotlink_type_id type, scope;
  hotlink_debug_flags flags;
  const char *name, *linkage_name;
  uint64_t offset_bits, size_bits;
  uint32_t align;
  hotlink_constant_form form;
  uint64_t value, value_high;
  const char *text;
  const char *directory, *file;
  uint32_t line;
} hotlink_debug_member;

typedef struct hotlink_debug_type {
  hotlink_debug_kind kind;
  hotlink_type_id scope, base, holder;
  const char *name, *unique_name;
  uint64_t size_bits;
  uint32_t align;
  hotlink_debug_encoding encoding;
  hotlink_debug_flags flags;
  uint32_t line;
  const char *directory, *file;
  const hotlink_debug_member *members;
  size_t member_count;
} hotlink_debug_type;

hotlink_types *hotlink_types_new(void);
hotlink_error *hotlink_types_add(hotlink_types *types, const hotlink_debug_type *type, hotlink_type_id *id);
/* A type that is defined later, so that types can refer to each other in any order. */
hotlink_type_id hotlink_types_reserve(hotlink_types *types);
hotlink_error *hotlink_types_define(hotlink_types *types, hotlink_type_id id, const hotlink_debug_type *type);
/* Checks the references and packs the types. Frees the builder, also on failure. */
hotlink_error *hotlink_types_finish(hotlink_types *types, hotlink_blob **blob);
void hotlink_types_free(hotlink_types *types);

/* A damaged blob is HOTLINK_ERROR_INVALID, and one of a newer format HOTLINK_ERROR_UNSUPPORTED. */
hotlink_error *hotlink_blob_read(const void *bytes, size_t size, hotlink_blob **blob);
/* Writes at most `capacity` bytes of the stored form, and gives its whole size. */
size_t hotlink_blob_write(const hotlink_blob *blob, void *bytes, size_t capacity);
/* How many types it has. */
size_t hotlink_blob_count(const hotlink_blob *blob);
/* The symbol with this index among those whose addresses it refers to, or NULL after the last. */
char *hotlink_blob_symbol(const hotlink_blob *blob, size_t index);
void hotlink_blob_free(hotlink_blob *blob);

/* Takes a blob's types into the engine's store. `map` has room for hotlink_blob_count references, and gets that of
 * the type `id` at `id - 1`. */
hotlink_error *hotlink_engine_merge_types(const hotlink_engine *engine, const hotlink_blob *blob,
                                          hotlink_type_ref *map);
/* The same, and an LLVM module's metadata can then refer to the type N by the identifier "hotlink.type.N". */
hotlink_error *hotlink_file_attach_types(hotlink_file *file, const hotlink_blob *blob, hotlink_type_ref *map);

typedef uint32_t hotlink_type_extent;
enum {
  HOTLINK_EXTENT_COMPLETE = 0,
  HOTLINK_EXTENT_DECLARATIONS = 1 /* Named composites other than the roots are cut to declarations. */
};

/* Copies out `count` types with what they refer to. `ids` gets what each of them is in the blob. */
hotlink_error *hotlink_engine_extract_types(const hotlink_engine *engine, const hotlink_type_ref *roots, size_t count,
                                            hotlink_type_extent extent, hotlink_type_id *ids, hotlink_blob **blob);
/* How many types the store has, and the memory that they fill. */
size_t hotlink_engine_count_types(const hotlink_engine *engine, size_t *bytes);

/* ---- Describing a CLIF function ---- */

/* A source file with all that it includes. */
typedef struct hotlink_source_unit hotlink_source_unit;
/* The scopes, locations and variables of one function. It serves one thread at a time. */
typedef struct hotlink_description hotlink_description;
/* 0 is the function itself. */
typedef uint32_t hotlink_scope_id;
/* What an instruction is marked with, as in `@0001`. These count from 1. */
typedef uint32_t hotlink_source_location;

typedef uint32_t hotlink_language;
enum {
  HOTLINK_LANGUAGE_C = 1,
  HOTLINK_LANGUAGE_CPP = 2,
  HOTLINK_LANGUAGE_RUST = 3
};

typedef struct hotlink_subprogram {
  const hotlink_source_unit *unit;
  const char *name, *linkage_name;
  const char *file; /* NULL for the unit's. */
  uint32_t line;
  hotlink_type_ref scope, type;
  hotlink_debug_flags flags;
} hotlink_subprogram;

/* A variable with static storage is described by the same fields. */
typedef hotlink_subprogram hotlink_global;

#define HOTLINK_NO_SLOT UINT32_MAX

typedef struct hotlink_source_variable {
  const char *name;
  hotlink_type_ref type;
  hotlink_scope_id scope;
  uint32_t line;
  uint32_t parameter; /* Which one it is, from 1; 0 for a local variable. */
  hotlink_debug_flags flags;
  uint32_t slot, offset; /* It is `offset` bytes into `ssN`. With HOTLINK_NO_SLOT it is optimised out. */
} hotlink_source_variable;

/* `environment` has the unit's macros and imports, or is 0. */
hotlink_error *hotlink_source_unit_new(const char *directory, const char *file, hotlink_language language,
                                       const char *producer, hotlink_type_ref environment, hotlink_source_unit **unit);
void hotlink_source_unit_free(hotlink_source_unit *unit);

hotlink_error *hotlink_description_new(const hotlink_subprogram *function, hotlink_description **description);
/* Adds a lexical block. `file` is NULL for that of the parent. */
hotlink_error *hotlink_description_block(hotlink_description *description, hotlink_scope_id parent, const char *file,
                                         hotlink_scope_id *block);
/* Adds the frame of a function that the front end has inlined at `call`. */
hotlink_error *hotlink_description_inlined(hotlink_description *description, const hotlink_subprogram *callee,
                                           hotlink_source_location call, hotlink_scope_id *frame);
hotlink_error *hotlink_description_location(hotlink_description *description, hotlink_scope_id scope, uint32_t line,
                                            uint32_t column, hotlink_source_location *location);
hotlink_error *hotlink_description_variable(hotlink_description *description, const hotlink_source_variable *variable);
/* Checks the description and gives it to a function of a CLIF file. Frees the description, also on failure. */
hotlink_error *hotlink_file_describe_function(hotlink_file *file, const char *name, hotlink_description *description);
void hotlink_description_free(hotlink_description *description);

/* A CLIF file has no data, so its front end keeps that. This defines a name for some as hotlink_define does, and says
 * which variable of the source it is. A debugger hears of it with the next lookup or first call. */
hotlink_error *hotlink_define_described_data(const hotlink_library *library, const char *name, const void *address,
                                             const hotlink_global *global, hotlink_module **module);

/* ---- What the engine knows ---- */

typedef struct hotlink_location {
  const char *name; /* The function's. It does not end in a zero byte. */
  size_t name_length;
  const void *start;
  uint32_t line;     /* 0 if unknown. For a return address, ask one byte earlier. */
  uint8_t trap_code; /* Cranelift's number for why the instruction would trap, or 0. */
  const hotlink_stack_map *stack_map; /* The references that are live across the call that returns here, or NULL. */
} hotlink_location;

/* Whether an address is in compiled code. The result is valid until that is reclaimed. This and the two functions after
 * it take no lock and allocate nothing, so a signal handler or a garbage collector may call them. */
bool hotlink_engine_locate(const hotlink_engine *engine, const void *address, hotlink_location *location);
/* The distance from the stack pointer at the call up to the frame pointer. */
uint32_t hotlink_stack_map_frame_size(const hotlink_stack_map *map);
/* Whether there is a reference with this index. Its offset is from the stack pointer at the call. */
bool hotlink_stack_map_entry(const hotlink_stack_map *map, size_t index, uint32_t *offset, uint32_t *size);

/* What is not known is empty or 0. */
typedef struct hotlink_source_frame {
  const char *function, *linkage_name, *directory, *file;
  uint32_t line, column;
} hotlink_source_frame;

/* A variable that is in scope, or one piece of it. With neither an address nor a value, it is optimised out. */
typedef struct hotlink_local {
  const char *name;
  hotlink_type_ref type;
  uint32_t frame; /* Which of the source frames it belongs to, from 0. */
  uint32_t line, parameter;
  hotlink_debug_flags flags;
  uint32_t offset_bits, size_bits; /* The piece; both are 0 for all of it. */
  const void *address;
  bool has_value;
  uint64_t value;
} hotlink_local;

/* What these get is valid until they return. */
typedef void hotlink_frame_visitor(void *context, const hotlink_source_frame *frame);
typedef void hotlink_local_visitor(void *context, const hotlink_local *local);

/* Visits the source's functions at an address, the innermost inlined one first; none if it is not in compiled code, or
 * has no debug information. The code must not be reclaimed meanwhile. Unlike hotlink_engine_locate, this locks. */
hotlink_error *hotlink_engine_source_frames(const hotlink_engine *engine, const void *address,
                                            hotlink_frame_visitor *visitor, void *context);
/* Visits the variables there, the innermost first; none without the option for debug information. `frame_pointer` is
 * the rbp or x29 of a live frame that is at `address`. For a return address, ask one byte earlier. */
hotlink_error *hotlink_engine_locals(const hotlink_engine *engine, const void *address, const void *frame_pointer,
                                     hotlink_local_visitor *visitor, void *context);

typedef uint32_t hotlink_counter;
enum {
  HOTLINK_COUNT_MODULES_ADDED = 0,
  HOTLINK_COUNT_FUNCTIONS_DEFINED = 1,
  HOTLINK_COUNT_FUNCTIONS_DECODED = 2,
  HOTLINK_COUNT_FUNCTIONS_COMPILED = 3,
  HOTLINK_COUNT_FUNCTIONS_COMPILED_FAST = 4,
  HOTLINK_COUNT_FUNCTIONS_COMPILED_OPTIMISED = 5,
  HOTLINK_COUNT_RETRIES = 6,
  HOTLINK_COUNT_VARIABLES_INITIALISED = 7,
  HOTLINK_COUNT_SYMBOLS_IMPORTED = 8,
  HOTLINK_COUNT_CODE_BYTES = 9,
  HOTLINK_COUNT_DATA_BYTES = 10,
  HOTLINK_COUNT_FUNCTIONS_CACHED = 11,
  HOTLINK_COUNT_FUNCTIONS_CACHED_OPTIMISED = 12,
  HOTLINK_COUNT_CACHE_BYTES_WRITTEN = 13,
  HOTLINK_COUNT_CACHE_FAILURES = 14,
  /* Functions compiled because they seemed about to be called, and those of them that were. */
  HOTLINK_COUNT_FUNCTIONS_GUESSED = 15,
  HOTLINK_COUNT_FUNCTIONS_GUESSED_RIGHT = 16,
  HOTLINK_COUNT_FUNCTIONS_SUPPLIED = 17,
  HOTLINK_COUNT_NATIVE_SECTIONS_PLACED = 18,
  HOTLINK_COUNT_TWINS_FOUND = 19
};

/* What the engine has done so far. It can be asked at any moment. */
hotlink_statistics *hotlink_engine_statistics(const hotlink_engine *engine);
/* 0 for a counter that this version does not have. */
uint64_t hotlink_statistics_count(const hotlink_statistics *statistics, hotlink_counter counter);
/* The name of the pass with this index, Cranelift's included, or NULL after the last. It lives as long as they do. */
const char *hotlink_statistics_pass(const hotlink_statistics *statistics, size_t index, uint64_t *runs,
                                    uint64_t *nanoseconds);
void hotlink_statistics_free(hotlink_statistics *statistics);

/* How a function is compiled now. */
typedef struct hotlink_explanation {
  const char *name;
  const char *module;
  hotlink_tier tier;
  const char *cause;    /* Why, in words. */
  size_t continuations; /* How many of its loops have an optimised continuation. */
  const char *const *inlined;
  size_t inlined_count;
} hotlink_explanation;

typedef void hotlink_explanation_visitor(void *context, const hotlink_explanation *explanation);
/* Lends the visitor an explanation of each function that has code. */
hotlink_error *hotlink_engine_explain(const hotlink_engine *engine, hotlink_explanation_visitor *visitor,
                                      void *context);
/* The same for one function, if it has code. */
hotlink_error *hotlink_symbol_explain(const hotlink_symbol *symbol, hotlink_explanation_visitor *visitor,
                                      void *context);

#ifdef __cplusplus
}
#endif

#endif
