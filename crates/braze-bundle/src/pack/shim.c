/* Made by braze: dlopen, with the names of a bundle's libraries led to the files beside this one. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const redirects[][2] = {
    /* REDIRECTS */
    {NULL, NULL},
};

static char directory[PATH_MAX];

/* Runs before the initialisers of the files that need the shim. The loader's own idea of $ORIGIN is absolute. */
__attribute__((constructor)) static void find_directory(void) {
  Dl_info self;
  void *handle = dladdr(redirects, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (handle) dlinfo(handle, RTLD_DI_ORIGIN, directory);
}

static const char *redirect(const char *name) {
  const char *slash = strrchr(name, '/');
  size_t row;
  for (row = 0; redirects[row][0]; row++) {
    if (strcmp(redirects[row][0], slash ? slash + 1 : name) == 0) return redirects[row][1];
  }
  return NULL;
}

__attribute__((visibility("default"))) void *SHIM_FUNCTION(const char *name, int flags);

void *SHIM_FUNCTION(const char *name, int flags) {
  char path[2 * PATH_MAX];
  const char *file = name ? redirect(name) : NULL;
  const char *target = file ? file : name;
  void *handle;
  /* An absolute path, since a search would depend on who seems to be calling. */
  if (file && directory[0] && snprintf(path, sizeof path, "%s/%s", directory, file) < (int)sizeof path) target = path;
  handle = dlopen(target, flags);
  if (name && getenv("BRAZE_SHIM_TRACE")) {
    fprintf(stderr, "braze shim: %s -> %s%s\n", name, file ? target : "(unchanged)", handle ? "" : ": not loaded");
  }
  return handle;
}
