// A plugin that gives GCC what -fpch-instantiate-templates gives Clang.
//
// GCC puts off the instances of templates until the end of a source, so every user of a precompiled header makes those
// of the header again. With this plugin the header's last line has them made at once. It needs none of GCC's headers:
// the names below are those of the compiler's own executable, and if one is missing, the plugin is not loaded.

#if __GNUC__ < 9 || __GNUC__ > 15
#error This version of GCC has not been tried.
#endif

struct cpp_reader;
void c_register_pragma(const char *space, const char *name, void (*handler)(cpp_reader *));
void instantiate_pending_templates(int retries);
// The variables that are initialised at run time, latest first.
extern void *static_aggregates;
extern void *tls_aggregates;

static void instantiate(cpp_reader *) {
  void *statics = static_aggregates;
  void *thread_locals = tls_aggregates;
  instantiate_pending_templates(0);
  // Such a variable would now be initialised before those of the source, and not after them.
  if (statics != static_aggregates || thread_locals != tls_aggregates) {
    __builtin_exit(1);
  }
}

// GCC asks for this. The Apache License 2.0 is compatible with version 3 of the GPL.
int plugin_is_GPL_compatible;

extern "C" int plugin_init(void *, void *) {
  c_register_pragma("braze", "instantiate", instantiate);
  return 0;
}
