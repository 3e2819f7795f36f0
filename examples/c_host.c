/* A C host: it gives a module one function of its own, and generates another on its first call.
 *
 *   cargo build --release
 *   cc examples/c_host.c -Iinclude -Ltarget/release -lhotlink -Wl,-rpath,target/release -o c_host && ./c_host */
#include <hotlink.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char MODULE[] = "declare void @report(i64)\n"
                             "declare i64 @square(i64)\n"
                             "declare void @missing()\n"
                             "define i64 @sum_of_squares(i64 %a, i64 %b) {\n"
                             "  %aa = call i64 @square(i64 %a)\n"
                             "  call void @report(i64 %aa)\n"
                             "  %bb = call i64 @square(i64 %b)\n"
                             "  %sum = add i64 %aa, %bb\n"
                             "  ret i64 %sum\n"
                             "}\n"
                             "define void @unfinished() {\n"
                             "  call void @missing()\n"
                             "  ret void\n"
                             "}\n";

static void check(hotlink_error *error) {
  if (error) {
    fprintf(stderr, "%s\n", hotlink_error_message(error));
    exit(1);
  }
}

static void report(int64_t value) { printf("the module reports %" PRId64 "\n", value); }

static hotlink_error *generate(void *text, const hotlink_library *library, const char *name) {
  printf("generating %s\n", name);
  return hotlink_add_text(library, name, text, NULL);
}

int main(void) {
  hotlink_engine *engine = hotlink_engine_new(NULL);
  const hotlink_library *library = hotlink_engine_main(engine);
  char *square = "define i64 @square(i64 %x) { %y = mul i64 %x, %x  ret i64 %y }";
  check(hotlink_add_text(library, "example.ll", MODULE, NULL));
  check(hotlink_define(library, "report", (void *)report, NULL, NULL));
  check(hotlink_define_lazy(library, "square", generate, square, NULL, NULL));

  /* A typed lookup, and a raw call of its address. */
  hotlink_type params[] = {HOTLINK_TYPE_I64, HOTLINK_TYPE_I64};
  hotlink_signature signature = {.result = HOTLINK_TYPE_I64, .params = params, .param_count = 2};
  hotlink_symbol *symbol;
  check(hotlink_lookup(library, "sum_of_squares", &signature, &symbol));
  int64_t (*sum_of_squares)(int64_t, int64_t) = hotlink_symbol_address(symbol);
  printf("sum_of_squares(3, 4) = %" PRId64 "\n", sum_of_squares(3, 4));
  hotlink_symbol_free(symbol);

  /* A checked call returns what would make a raw call abort. */
  check(hotlink_lookup(library, "unfinished", NULL, &symbol));
  hotlink_error *error = hotlink_call(symbol, NULL, NULL, 0, NULL);
  puts(hotlink_error_message(error));
  hotlink_error_free(error);
  hotlink_symbol_free(symbol);

  check(hotlink_engine_shut_down(engine));
}
